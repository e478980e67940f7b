"""The report: one page that shows a run, made from its journal alone.

`chronicle` folds the journal into batches of plain events, and the script in page/ folds those
into what it draws. A file (`document`) holds all the batches; a live page asks a `feed` for more.
The files in page/ have no build step: edit one, and write the report again.
"""

from hivespace.report.document import live_page
from hivespace.report.feed import Feed
from hivespace.report.saving import save_page
from hivespace.report.server import ReportServer

__all__ = ["Feed", "ReportServer", "live_page", "save_page"]
