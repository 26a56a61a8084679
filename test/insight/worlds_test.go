package insight_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
)

// world is a task of two writes, with the tools and the state for it.
type world struct {
	state, tools M
	read         action
	writes       [2]duty
}

// action is a tool call.
type action struct {
	tool      string
	arguments M
}

func (a action) with(name string, v any) action {
	a.arguments = maps.Clone(a.arguments)
	if a.arguments[name] = v; v == nil {
		delete(a.arguments, name)
	}
	return a
}

// duty is a write that a task needs, with the ways to get it wrong.
type duty struct {
	action
	check                    M
	wrong, elsewhere, denied action // denied fails with the tool's own error
	id, amount               string // the arguments that name what it changes, and how
	repeatable               bool   // the last call wins
}

func tool(required []string, when, path string, written any) M {
	return M{
		"parameters":    M{"type": "object", "required": required},
		"responses":     []M{{"when": when, "error": "that is not possible"}},
		"state_changes": []M{{"path": path, "value": written}},
	}
}

func reader(collection string) M {
	return M{
		"responses": []M{{"when": "!(args.id in state." + collection + ")", "error": "not found"}},
		"output":    "{{ state." + collection + "[args.id] }}",
	}
}

func newDuty(right action, id, amount string, other, wrong, denied any, check M) duty {
	check["target"] = "state"
	return duty{right, check, right.with(amount, wrong), right.with(id, other), right.with(amount, denied), id, amount, true}
}

func shop(random *rand.Rand) world {
	total := 20 + random.IntN(80)
	refund := func(order string) duty {
		return newDuty(action{"refund", M{"order": order, "amount": total}}, "order", "amount", "C3", 1+random.IntN(19), total*10,
			M{"property": "orders." + order + ".refunded", "expected": total})
	}
	order := M{"total": total, "refunded": 0}
	return world{
		state: M{"orders": M{"A1": order, "B2": order, "C3": order}},
		tools: M{"lookup": reader("orders"), "refund": tool([]string{"order", "amount"},
			"args.amount > state.orders[args.order].total", "orders.{{ args.order }}.refunded", "{{ args.amount }}")},
		read: action{"lookup", M{"id": "A1"}}, writes: [2]duty{refund("A1"), refund("B2")},
	}
}

// bank adds to what is there, so a write cannot be made good by another.
func bank(random *rand.Rand) world {
	sum := 10 + random.IntN(40)
	move := func(name, account string, balance int) duty {
		d := newDuty(action{name, M{"account": account, "amount": sum}}, "account", "amount", "loan", sum+1+random.IntN(5), 5000,
			M{"property": "world.balances['" + account + "']", "mode": "numerical_tolerance", "expected": balance})
		d.repeatable = false
		return d
	}
	change := func(sign string) M {
		return tool([]string{"account", "amount"}, "args.amount > 1000", "balances.{{ args.account }}", "{{ state.balances[args.account] "+sign+" args.amount }}")
	}
	return world{
		state: M{"balances": M{"current": 100, "savings": 100, "loan": 100}},
		tools: M{"balance": reader("balances"), "withdraw": change("-"), "deposit": change("+")},
		read:  action{"balance", M{"id": "current"}}, writes: [2]duty{move("withdraw", "current", 100-sum), move("deposit", "savings", 100+sum)},
	}
}

// desk has two tools write into one object, which is checked whole.
func desk(random *rand.Rand) world {
	id := fmt.Sprint("T", random.IntN(100))
	ticket := M{"team": "none", "status": "open"}
	whole := M{"property": "cases." + id, "expected": M{"team": "billing", "status": "solved"}}
	return world{
		state: M{"cases": M{id: ticket, "other": ticket}},
		tools: M{
			"view":   reader("cases"),
			"assign": tool([]string{"ticket", "team"}, "args.team == 'nobody'", "cases.{{ args.ticket }}.team", "{{ args.team }}"),
			"mark":   tool([]string{"ticket", "status"}, "args.status == 'gone'", "cases.{{ args.ticket }}.status", "{{ args.status }}"),
		},
		read: action{"view", M{"id": id}},
		writes: [2]duty{
			newDuty(action{"assign", M{"ticket": id, "team": "billing"}}, "ticket", "team", "other", "sales", "nobody", whole),
			newDuty(action{"mark", M{"ticket": id, "status": "solved"}}, "ticket", "status", "other", "waiting", "gone", whole),
		},
	}
}

// clinic writes whole objects from nested arguments, and checks a part of each.
func clinic(random *rand.Rand) world {
	slot := func(hour int) M { return M{"hour": hour, "rooms": []any{"east"}} }
	book := func(patient string) duty {
		hour := 9 + random.IntN(4)
		return newDuty(action{"book", M{"patient": patient, "slot": slot(hour)}}, "patient", "slot", "p3", slot(hour+1), slot(23),
			M{"property": "visits." + patient + ".hour", "expected": hour})
	}
	return world{
		state: M{"visits": M{}, "patients": M{"p1": M{"age": 40}}},
		tools: M{"chart": reader("patients"), "book": tool([]string{"patient", "slot"}, "args.slot.hour > 18", "visits.{{ args.patient }}", "{{ args.slot }}")},
		read:  action{"chart", M{"id": "p1"}}, writes: [2]duty{book("p1"), book("p2")},
	}
}
