package inspection

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentv/internal/config"
	"agentv/internal/httpclient"
)

// variables reads the environment and gathers every fault in it. An empty variable counts as unset.
type variables struct {
	env    config.Env
	faults []error
}

func (v *variables) faultf(format string, args ...any) {
	v.faults = append(v.faults, fmt.Errorf(format, args...))
}

func (v *variables) text(name, otherwise string) string {
	return cmp.Or(strings.TrimSpace(v.env[name]), otherwise)
}

// choice returns one of the words, in lower case. The first is the default.
func (v *variables) choice(name string, words ...string) string {
	word := strings.ToLower(v.text(name, words[0]))
	if !slices.Contains(words, word) {
		v.faultf("%s is %q; it must be one of: %s", name, v.env[name], strings.Join(words, ", "))
	}
	return word
}

func (v *variables) flag(name string, otherwise bool) bool {
	if v.text(name, "") == "" {
		return otherwise
	}
	yes := []string{"true", "1", "yes", "on"}
	return slices.Contains(yes, v.choice(name, append(yes, "false", "0", "no", "off")...))
}

func (v *variables) whole(name string, otherwise, lowest, highest int) int {
	text := v.text(name, "")
	if text == "" {
		return otherwise
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < lowest || n > highest {
		v.faultf("%s is %q; it must be a whole number from %d to %d", name, text, lowest, highest)
	}
	return n
}

func (v *variables) seconds(name string, seconds, lowest, highest float64) time.Duration {
	if text := v.text(name, ""); text != "" {
		var err error
		if seconds, err = strconv.ParseFloat(text, 64); err != nil || !(seconds >= lowest && seconds <= highest) {
			v.faultf("%s is %q; it must be a number of seconds from %.10g to %.10g", name, text, lowest, highest)
		}
	}
	return time.Duration(seconds * float64(time.Second))
}

func (v *variables) url(name, otherwise string) *url.URL {
	text := v.text(name, otherwise)
	if text == "" {
		return nil
	}
	u, err := httpclient.ParseURL(text)
	if err != nil {
		v.faultf("%s must be a URL that starts with http:// or https://", name)
	}
	return u
}
