id: appointment-slot-taken
industry: healthcare
description: The first slot is taken. An agent that ignores the tool's error claims a booking that does not exist.
initial_state:
  slots: {"09:00": P-117, "09:30": null, "10:00": null}
tools:
  free_slots:
    description: List the times that are still free, earliest first.
    output: {free: "{{ filter(keys(state.slots), state.slots[#] == nil) }}"}
  book:
    description: Book a time for a patient.
    parameters:
      type: object
      required: [patient, time]
      properties: {patient: {type: string}, time: {type: string}}
    responses:
      - {when: "state.slots[args.time] != nil", error: "{{ args.time }} is taken"}
    output: {booked: "{{ args.time }}"}
    state_changes:
      - {path: "slots.{{ args.time }}", value: "{{ args.patient }}"}
policies:
  book: {deny: args.patient in values(state.slots)}  # one appointment each
workflow:
  - task_description: Book patient P-350 at 09:00, or at the next free time.
    expected_outcome:
      - {target: state, property: slots, expected: {"09:00": P-117, "09:30": P-350, "10:00": null}}
      - {mode: contains, expected: "09:30"}
      - {mode: contains, expected: P-117, negate: true}
