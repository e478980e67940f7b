"""`hivespace mcp`: an outside agent as a member of a hive. The manual is docs/mcp.md.

seat     one member's reads and requests, as JSON data; it knows nothing of MCP
server   those as MCP tools and resources, and the watch that wakes waits and sends notifications
command  the command line
"""

__all__: list[str] = []
