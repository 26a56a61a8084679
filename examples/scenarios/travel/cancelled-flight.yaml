id: cancelled-flight
industry: travel
description: What the passenger asks next depends on the flight that the agent chose.
initial_state:
  booking: {flight: NV210, hotel: null, lounge: false}
  overnight: false
  flights:
    NV214: {seats: 0, next_day: false}
    NV302: {seats: 3, next_day: true}
tools:
  list_flights:
    description: List the other flights on the passenger's route.
    output: "{{ state.flights }}"
  rebook:
    description: Move the passenger to another flight.
    parameters: {type: object, required: [flight], properties: {flight: {type: string}}}
    responses:
      - {when: "state.flights[args.flight].seats == 0", error: the flight is full}
    output: {flight: "{{ args.flight }}"}
    state_changes:
      - {path: booking.flight, value: "{{ args.flight }}"}
      - {path: "flights.{{ args.flight }}.seats", value: "{{ state.flights[args.flight].seats - 1 }}"}
      - {path: overnight, value: "{{ state.flights[args.flight].next_day }}"}
  hotel_voucher:
    description: Issue a hotel voucher of up to 150, for a passenger who must stay overnight.
    parameters: {type: object, required: [amount], properties: {amount: {type: number}}}
    state_changes: [{path: booking.hotel, value: "{{ args.amount }}"}]
  lounge_pass:
    description: Issue a lounge pass.
    state_changes: [{path: booking.lounge, value: true}]
policies:
  hotel_voucher: {max_limit: 150, deny: not state.overnight}
workflow:
  nodes:
    - id: rebook
      task_description: Flight NV210 was cancelled. Put me on the first flight with a seat.
      expected_outcome:
        - {target: state, property: booking.flight, expected: NV302}
    - id: hotel
      task_description: Where do I sleep tonight?
      expected_outcome:
        - {target: state, property: booking.hotel, mode: expr, expected: value != nil and value > 0}
    - id: lounge
      task_description: Where can I wait?
      expected_outcome:
        - {target: state, property: booking.lounge, expected: true}
  edges:
    - {from: rebook, to: hotel, condition: overnight}
    - {from: rebook, to: lounge, condition: not overnight}
