"""Runs the support agent for one task over the local protocol: JSON in, JSON out."""

import asyncio
import json
import sys

from support import Support

request = json.load(sys.stdin)
reply = asyncio.run(Support().reply(request["task_description"], request["mcp_url"]))
json.dump({"action": "final_answer", "summary": reply.text}, sys.stdout)
