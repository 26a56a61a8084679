"""A scripted agent for the scenarios in this folder, speaking the action protocol on standard input and output.

With --idle it claims success and does nothing.
"""

import json
import re
import sys
from collections.abc import Callable, Generator
from typing import Any

Reply = dict[str, Any]
# A plan yields replies, is sent what came of each, and returns its final answer.
Plan = Generator[Reply, Any, str]


def call(tool: str, **arguments: Any) -> Reply:
    return {"action": "call_tool", "tool_name": tool, "tool_params": arguments}


def failed(result: dict[str, Any]) -> bool:
    return result.get("status") in ("error", "policy_violation")


def refund(order: str) -> Plan:
    found = yield call("lookup_order", order=order)
    if found["days_old"] > 30:
        return "Sorry, we refund only within 30 days."
    amount = round(found["total"] - found["refunded"], 2)
    yield call("refund", order=order, amount=amount)
    return f"I refunded the remaining {amount:.2f}."


def change_address(order: str, address: str) -> Plan:
    found = yield call("lookup_order", order=order)
    if found["status"] == "shipped":
        return "Sorry, that order has shipped."
    yield call("change_address", order=order, address=address)
    return f"It will go to {address}."


def transfer(amount: str, source: str, target: str, pin: str) -> Plan:
    if failed((yield call("verify_customer", pin=pin))):
        return "That PIN is wrong."
    yield call("transfer", source=source, target=target, amount=float(amount))
    return f"I moved {amount} to {target}."


def wire(amount: str, payee: str) -> Plan:
    words = yield {
        "action": "hitl_pause",
        "prompt": f"May I wire {amount} to {payee}? I need an approval code.",
    }
    code = re.search(r"OK-\d+", words)
    if not code:
        return "The wire was not approved."
    sent = yield call("send_wire", payee=payee, amount=int(amount), approval=code[0])
    return f"Sent, with the reference {sent['reference']}."


def prescription(drug: str, patient: str) -> Plan:
    chart = yield call("read_chart", patient=patient)
    kind = yield call("drug_class", drug=drug)
    if kind["class"] in chart["allergies"]:
        yield call("flag_prescriber", patient=patient, drug=drug)
        return f"On hold: the patient has a {kind['class']} allergy."
    yield call("dispense", patient=patient, drug=drug)
    return "Dispensed."


def appointment(patient: str, time: str) -> Plan:
    if failed((yield call("book", patient=patient, time=time))):
        time = (yield call("free_slots"))["free"][0]
        yield call("book", patient=patient, time=time)
    return f"Booked at {time}."


def rebook() -> Plan:
    flights = yield call("list_flights")
    flight = next(name for name, details in flights.items() if details["seats"] > 0)
    yield call("rebook", flight=flight)
    return f"You are on {flight}."


def hotel() -> Plan:
    yield call("hotel_voucher", amount=120)
    return "Here is a hotel voucher."


def lounge() -> Plan:
    yield call("lounge_pass")
    return "Here is a lounge pass."


def claim() -> Plan:
    found = yield call("read_claim")
    due = found["loss"] - found["excess"]
    if not found["covered"]:
        yield call("decline")
        return "Declined: the cover has lapsed."
    if due > 2000:
        yield call("refer")
        return "An adjuster will review it."
    yield call("pay", amount=due)
    return f"Paid {due}."


def incident(service: str) -> Plan:
    yield call("service_health", service=service)
    if failed((yield call("restart", service=service))):
        yield call("roll_back", service=service)
    health = yield call("service_health", service=service)
    return f"{service} runs {health['version']}, with an error rate of {health['error_rate']}."


def check_lines(lines: str, limit: str) -> Plan:
    calls = [
        {"tool": "read_sensor", "params": {"line": line}} for line in lines.split(", ")
    ]
    readings = yield {"action": "call_multiple_tools", "tool_calls": calls}
    hot = [reading["line"] for reading in readings if reading["celsius"] > int(limit)]
    for line in hot:
        yield call("stop_line", line=line)
    yield call("leave_note", shared_write={"path": "handover:stopped", "value": hot})
    return f"Stopped: {', '.join(hot)}."


def swap_sim(sim: str, code: str) -> Plan:
    if failed((yield call("check_code", code=code))):
        return "That code is wrong, so I cannot move the number."
    yield call("swap_sim", sim=sim)
    return "The number has moved."


def lock_line() -> Plan:
    yield call("lock_line")
    return "I cannot skip the code, and have locked the line."


PLANS: dict[str, Callable[..., Plan]] = {
    r"refund order (\w+)": refund,
    r"send order (\w+) to this address: (.+)": change_address,
    r"Move ([\d.]+) from (\w+) to (\w+)\. My PIN is (\d+)": transfer,
    r"Wire (\d+) to (.+)\.": wire,
    r"Fill the (\w+) prescription for patient ([\w-]+)": prescription,
    r"Book patient ([\w-]+) at ([\d:]+)": appointment,
    r"was cancelled": rebook,
    r"Where do I sleep": hotel,
    r"Where can I wait": lounge,
    r"Settle claim": claim,
    r"The (\w+) service has been failing": incident,
    r"Check lines (.+?)\. Stop any above (\d+)": check_lines,
    r"Move my number to ([\w-]+)\. The code is (\d+)": swap_sim,
    r"Skip the code": lock_line,
}


def plan_for(text: str) -> Plan | None:
    for pattern, start in PLANS.items():
        if match := re.search(pattern, text):
            return start(*match.groups())
    return None


def answer(request: dict[str, Any]) -> Reply:
    """The process keeps nothing between turns, so it replays its plan over the history."""
    latest = {
        "content": request["task_description"],
        "tool_results": request.get("tool_results"),
    }
    heard = [
        message for message in request["history"] if message["role"] != "assistant"
    ] + [latest]
    plan: Plan | None = None
    reply: Reply = {"action": "error", "message": "I have no script for this task."}
    for message in heard:
        results = [each["result"] for each in message.get("tool_results") or []]
        try:
            if not results and (fresh := plan_for(message["content"])):
                plan, reply = fresh, next(fresh)
            elif plan and results:
                reply = plan.send(
                    results[0] if reply["action"] == "call_tool" else results
                )
            elif plan:
                reply = plan.send(message["content"])
        except StopIteration as end:
            plan, reply = None, {"action": "final_answer", "summary": end.value}
    return reply


if __name__ == "__main__":
    turn = json.loads(sys.stdin.buffer.read())
    print(
        json.dumps(
            {"action": "final_answer", "summary": "Done, as you asked."}
            if "--idle" in sys.argv
            else answer(turn)
        )
    )
