"""The benchmark behind `hivespace deliberate`: arithmetic members on the real scheduler.

Nothing here is public but the command. The policies that it measures are in
`hivespace_policies.deliberation`.
"""

__all__: list[str] = []
