"""An agent that mends the Python project in the current directory: python fixer.py "Make the tests pass"

It is a plain OpenAI client, set up by $OPENAI_API_KEY, $OPENAI_BASE_URL and $MODEL.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from openai import OpenAI, OpenAIError

INSTRUCTIONS = "You fix bugs in a Python project. Run its tests, change as little as you can, and say what you did."
MOST_TURNS = 30


def inside(path):
    resolved = Path(path).resolve()
    if not resolved.is_relative_to(Path.cwd()):
        raise ValueError(f"{path} is outside the project")
    return resolved


def read_file(path):
    """Read a file of the project."""
    return inside(path).read_text()


def write_file(path, content):
    """Replace a file of the project."""
    inside(path).write_text(content)
    return f"Wrote {path}."


def run_tests():
    """Run the project's tests."""
    # -B: byte-code from a moment ago would pass for that of a file just rewritten.
    return subprocess.run([sys.executable, "-B", "-m", "unittest"], capture_output=True, text=True, timeout=60).stderr


TOOLS = {tool.__name__: tool for tool in (read_file, write_file, run_tests)}


def describe(tool):
    names = tool.__code__.co_varnames[: tool.__code__.co_argcount]
    parameters = {"type": "object", "properties": {name: {"type": "string"} for name in names}, "required": names}
    function = {"name": tool.__name__, "description": tool.__doc__, "parameters": parameters}
    return {"type": "function", "function": function}


def use(function):
    try:
        return TOOLS[function.name](**json.loads(function.arguments))
    except (KeyError, OSError, TypeError, ValueError, subprocess.TimeoutExpired) as error:
        return f"Error: {error!r}"


def fix(task):
    client, model = OpenAI(), os.environ.get("MODEL", "gpt-5-mini")
    tools = [describe(tool) for tool in TOOLS.values()]
    messages = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": task}]
    for turn in range(1, MOST_TURNS + 1):
        said = client.chat.completions.create(model=model, messages=messages, tools=tools).choices[0].message
        calls = said.tool_calls or []
        print(f"Turn {turn}: {said.content or ''}", *(f"[{call.function.name}]" for call in calls))
        if not calls:
            return
        messages.append(said.model_dump(include={"role", "content", "tool_calls"}, exclude_none=True))
        messages += ({"role": "tool", "tool_call_id": call.id, "content": use(call.function)} for call in calls)
    sys.exit(f"Gave up after {MOST_TURNS} turns.")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: fixer.py TASK")
    try:
        fix(sys.argv[1])
    except OpenAIError as error:
        sys.exit(f"The model call failed: {error}")
