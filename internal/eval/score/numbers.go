package score

import (
	"iter"
	"math/big"
	"strings"
	"unicode"
	"unicode/utf8"

	"agentv/internal/value"
)

// maxNumberBytes keeps a run of digits from costing more than its length.
const maxNumberBytes = 400

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// parseNumber reads a decimal number, and none of the other forms that Go knows, such as NaN or 0x10.
func parseNumber(text string) (any, bool) {
	if text == "" || len(text) > maxNumberBytes || strings.Trim(text, "0123456789+-.eE") != "" || strings.ContainsAny(text, "xX_") {
		return nil, false
	}
	number, err := value.ParseNumber(strings.TrimPrefix(text, "+"))
	return number, err == nil
}

// asNumber takes a number, or text that is one.
func asNumber(v any) (any, bool) {
	if text, isText := asText(v); isText {
		return parseNumber(strings.TrimSpace(text))
	}
	_, ok := value.Float(v)
	return v, ok
}

// numbersIn yields the numbers of a text, each whole: 25 holds no 5, 1,250.5 is one number, and 1.2.3 is none.
func numbersIn(text string) iter.Seq[any] {
	return func(yield func(any) bool) {
		for i := 0; i < len(text); i++ {
			if !isDigit(text[i]) {
				continue
			}
			start, end := numberAt(text, i)
			sign := ""
			if isNegative(text[:start]) {
				sign = "-"
			}
			for piece := range strings.SplitSeq(withoutGrouping(text[start:end]), ",") {
				if number, ok := parseNumber(sign + piece); ok && !yield(number) {
					return
				}
				sign = ""
			}
			i = end
		}
	}
}

// numberAt returns the bounds of the digits, points and commas around the first digit of a number.
func numberAt(text string, first int) (start, end int) {
	start, end = first, first
	digitAt := func(i int) bool { return i < len(text) && isDigit(text[i]) }
	if first > 0 && text[first-1] == '.' && (first == 1 || strings.IndexByte(" \t\n($-", text[first-2]) >= 0) {
		start--
	}
	for digitAt(end) || (digitAt(end+1) && (text[end] == '.' || text[end] == ',')) {
		end++
	}
	if end < len(text) && (text[end] == 'e' || text[end] == 'E') {
		exponent := end + 1
		if digitAt(exponent+1) && (text[exponent] == '-' || text[exponent] == '+') {
			exponent++
		}
		for ; digitAt(exponent); exponent++ {
			end = exponent + 1
		}
	}
	return start, end
}

// isNegative tells the minus of -5 and -$5 from the hyphen of 3-5 and A-5.
func isNegative(before string) bool {
	r, size := utf8.DecodeLastRuneInString(before)
	if unicode.Is(unicode.Sc, r) {
		before = before[:len(before)-size]
		r, size = utf8.DecodeLastRuneInString(before)
	}
	previous, _ := utf8.DecodeLastRuneInString(before[:len(before)-size])
	return (r == '-' || r == '−') && !unicode.IsLetter(previous) && !unicode.IsDigit(previous) && previous != '-'
}

// withoutGrouping drops commas that set off thousands, and keeps those of a list.
func withoutGrouping(number string) string {
	whole, fraction, _ := strings.Cut(number, ".")
	first, groups, grouped := strings.Cut(whole, ",")
	if !grouped || len(first) > 3 || strings.Contains(fraction, ",") {
		return number
	}
	for group := range strings.SplitSeq(groups, ",") {
		if len(group) != 3 {
			return number
		}
	}
	return strings.ReplaceAll(number, ",", "")
}

func hasNumber(text string, matches func(number any) bool) bool {
	for number := range numbersIn(text) {
		if matches(number) {
			return true
		}
	}
	return false
}

// isWithin works in decimal, where 1.1 is within 0.1 of 1.
func isWithin(a, b, tolerance any) bool {
	x, okX := new(big.Rat).SetString(value.Text(a))
	y, okY := new(big.Rat).SetString(value.Text(b))
	limit, ok := new(big.Rat).SetString(value.Text(tolerance))
	return okX && okY && ok && x.Abs(x.Sub(x, y)).Cmp(limit) <= 0
}

// isLocalNumber reports text such as 1,250 or 40,5, whose value depends on the writer's country.
func isLocalNumber(text string) bool {
	return strings.Contains(text, ",") && strings.ContainsAny(text, "0123456789") &&
		!strings.ContainsFunc(text, func(r rune) bool { return !strings.ContainsRune("0123456789.,- ", r) })
}
