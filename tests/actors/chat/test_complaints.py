"""Which of a server's 400s are about every task, and which about one."""

import json

import pytest

from hivespace_actors.chat import Chat
from tests.actors.chat.running import alone, errors, said
from tests.actors.chat.scripted import Http, error

NO_CREDIT = json.dumps({"error": {"message": "Your credit balance is too low to access the API."}})
NO_QUOTA = {"error": {"message": "You exceeded your quota.", "type": "insufficient_quota"}}
NO_KEY = {"message": "Bad request.", "details": [{"reason": "API_KEY_INVALID"}]}


@pytest.mark.parametrize(
    "step",
    [
        error(400, "The requested model 'large' does not exist.", code="model_not_found"),
        error(400, "Gone.", code="model_decommissioned"),
        error(400, "Access denied.", code="Arrearage"),
        error(400, "ExceededBudget: User=ada over budget.", type="budget_exceeded"),
        error(400, "400: {'error': 'completion: Invalid model name passed in model=large'}"),
        error(400, "litellm.BadRequestError: OpenAIException - Budget has been exceeded!"),
        error(400, f"litellm.BadRequestError: AnthropicException - {NO_CREDIT}. Received Model"),
        error(400, f"Error code: 400 - { {'type': 'error'} | json.loads(NO_CREDIT) }"),
        error(400, f"litellm.APIError: APIError: OpenAIException - Error code: 429 - {NO_QUOTA}"),
        error(400, "Provider returned error", metadata={"raw": NO_CREDIT}),
        error(400, "You have reached your specified workspace API usage limits."),
        Http(400, json.dumps([{"error": NO_KEY}])),
        Http(400, json.dumps({"object": "error", "message": "Invalid model: large"})),
        Http(400, json.dumps({"code": "Invalid argument", "error": "Incorrect API key provided"})),
    ],
)
def test_a_bad_setup_is_known_by_its_code_and_behind_a_gateway(gpt, server, step):
    server.rules = [lambda asked: step]
    outcome = alone(Chat(gpt(retries=0), patience=0)).run("a", "b", simulate=True)
    assert (outcome.reason, outcome.failures) == ("suspended", [])


ROWS = [
    "The model `mill` has been decommissioned",
    "Arrearage",
    "Your credit balance is too low",
    "Incorrect API key provided",
    "model_not_found",
]


@pytest.mark.parametrize(
    "step",
    [
        *(error(400, "Failed to generate JSON.", failed_generation=row) for row in ROWS),
        *(error(400, f"Invalid value: '{row}'.") for row in ROWS),
        *(Http(422, json.dumps({"detail": [{"msg": "Too long", "input": row}]})) for row in ROWS),
        error(400, "Invalid model: large does not support image message content types."),
        error(400, "Unsupported value: 'messages[3].role' does not support 'x' with this model."),
        error(400, "The prompt is too long.", code="token_budget_exceeded"),
        error(403, "Your input was flagged.", metadata={"flagged_input": "insufficient_quota"}),
    ],
)
def test_an_error_about_one_row_fails_that_row_whatever_it_quotes(gpt, server, step):
    server.steps = [step, "fine"]
    outcome = alone(Chat(gpt(retries=0), patience=0)).run("a", "b", simulate=True)
    assert (outcome.reason, said(outcome), len(errors(outcome))) == ("idle", ["fine"], 1)
