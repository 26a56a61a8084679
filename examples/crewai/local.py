"""Serves a crew that is only a Python object to the local protocol: JSON in, JSON out."""

import contextlib
import json
import sys

from crew import make_crew

request = json.load(sys.stdin)
with contextlib.redirect_stdout(sys.stderr):  # standard output is for the reply alone
    output = make_crew(request.get("mcp_url")).kickoff(
        inputs={"request": request["task_description"]}
    )
json.dump({"action": "final_answer", "summary": str(output)}, sys.stdout)
