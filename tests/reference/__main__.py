import sys

from tests.needs import ROOT
from tests.reference.checks import faults
from tests.reference.contents import contents
from tests.reference.markdown import pages

for stem, text in pages().items():
    if stem in (sys.argv[1:] or [stem]):
        (ROOT / "docs" / "api" / f"{stem}.md").write_text(text)
        for names in contents().get(stem, ("", {}))[1].values():
            for fault in (fault for name in names for fault in faults(name)):
                print(f"{stem}: {fault}")
