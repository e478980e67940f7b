"""Language models and programs as members of a team. The manual is docs/models.md.

model                       what is asked of a model, and the record of a call
hosted, openai, anthropic   models behind the two official SDKs
schema                      JSON schemas for typed output and for tools' arguments
tools, board, servers       what a model may call: functions, the board, MCP servers
exchange                    the loop of calls, tools and repairs that ends in one answer
actor, notes                `Chat`, and its prompt for each role
"""

from hivespace_actors.chat.actor import Chat
from hivespace_actors.chat.anthropic import AnthropicModel
from hivespace_actors.chat.model import (
    Model,
    ModelCall,
    ModelRejected,
    ModelUnavailable,
    NoAnswer,
    Request,
    ToolCall,
)
from hivespace_actors.chat.openai import OpenAIModel
from hivespace_actors.chat.schema import Schema
from hivespace_actors.chat.servers import McpServer
from hivespace_actors.chat.tools import Tool

__all__ = [
    "AnthropicModel",
    "Chat",
    "McpServer",
    "Model",
    "ModelCall",
    "ModelRejected",
    "ModelUnavailable",
    "NoAnswer",
    "OpenAIModel",
    "Request",
    "Schema",
    "Tool",
    "ToolCall",
]
