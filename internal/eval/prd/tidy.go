package prd

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"
)

var patterns = sync.OnceValue(func() (p struct {
	bullet, tightHeading, tightBullet, opening, numbering, label, expectation, access, field, title *regexp.Regexp
	looseBold, looseLabel, wideBrackets                                                             *regexp.Regexp
}) {
	const taskNumber = `(?i:task|test(?: case)?|step|case|scenario|t|tc)[ #-]*\d+`
	p.bullet = regexp.MustCompile(`^(\s*)(?:[•◦▪▫●○■‣·–—☐☑\x{F0B7}]\s*|(?:\(\w{1,2}\)|[a-zA-Z]\)|[a-z]\.|\d+\\[.)]|\d+(?:\.\d+)+\.|\\[-*])\s+|` + taskNumber + `[:.)]\s+)`)
	p.tightHeading = regexp.MustCompile(`^(#{1,6})(\pL)`)
	p.tightBullet = regexp.MustCompile(`^(\s*(?:-|\d{1,2}[.)]))(\p{Lu})`)
	p.looseBold = regexp.MustCompile(`(^|[\s(])(\*\*|__)(\pL[^*:]{0,60}?)\s*(?::\s+(?:\*\*|__)\s*|:(?:\*\*|__)([\pL\pN]))`)
	p.looseLabel = regexp.MustCompile(`^([\s>]*(?:[-+*]\s+)?(?:\*\*)?(?i:industry|use[ _-]?case|core[ _-]?function))(?:(\*\*)?\s+[-–—=]\s+|(\*\*)\s+(\p{Lu}))`)
	p.wideBrackets = regexp.MustCompile(`（(\s*(?i:expect|goal)[^）]*)）`)
	p.opening = regexp.MustCompile(`^(?:\s|>|[-+*]\s|\d+[.)]\s)*`)
	p.numbering = regexp.MustCompile(`^(?:` + taskNumber + `(?:\s*[:.)–—-]\s*|$)|\d+(?:\.\d+)*\s*[:.)]\s+|\d+(?:\.\d+)+\s+|\d+\s+[–—-]\s+)`)
	p.label = regexp.MustCompile(`(?i)(?:^|[|,;.·]\s+|\s\s)(industry|use[ _-]?case|core[ _-]?function)\s*[:：]\s*`)
	p.expectation = regexp.MustCompile(`(?im)[(\[]\s*(?:expect(?:s|ed|ations?)?(?: (?:outcome|result|output|answer|response|behaviou?r)s?)?|goal)\s*[:：]|` +
		`(?:^(?:- )?|[.!?]\s+|\s(?:[–—→|-]|[-=]>)\s+)expect(?:s|ed|ations?)?(?: (?:outcome|result|output|answer|response|behaviou?r)s?)?\s*[:：]`)
	p.access = regexp.MustCompile(`(?i)\b(write|read)s?\b(?:\s+(?:to|from)\b)?\s*:?\s*(\[[^\]]*\])?`)
	p.field = regexp.MustCompile(`(?i)^(task|input|prompt|description|(?:required )?tools)\s*:\s*`)
	p.title = regexp.MustCompile(`(?i)^(?:prd|product requirements?(?: document)?)\s*[:：–—-]\s*`)
	return p
})

// tidy turns what word processors and hurried hands make into Markdown. Every line keeps its number.
func tidy(markdown string) []string {
	plain := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u2028", "\n", "\u2029", "\n", "\v", "\n",
		"\u00a0", " ", "\u202f", " ", "\u200b", "", "\ufeff", "")
	lines := strings.Split(norm.NFC.String(plain.Replace(markdown)), "\n")
	dedent(lines)
	unwrap(lines)
	p, fence := patterns(), ""
	for i, line := range lines {
		if marker := fenceOf(line); fence != "" || marker != "" {
			if fence == "" {
				fence = marker
			} else if strings.HasPrefix(marker, fence) {
				fence = ""
			}
		} else {
			line = p.tightHeading.ReplaceAllString(line, "$1 $2")
			line = p.tightBullet.ReplaceAllString(line, "$1 $2")
			line = p.looseBold.ReplaceAllString(line, "$1$2$3:$2 $4")
			line = p.looseLabel.ReplaceAllString(line, "$1$2$3: $4")
			line = p.wideBrackets.ReplaceAllString(line, "($1)")
			lines[i] = p.bullet.ReplaceAllString(line, "$1- ")
		}
	}
	return lines
}

// fenceOf returns the marker with which a line opens or closes a code block.
func fenceOf(line string) string {
	line = strings.TrimSpace(line)
	marker := line[:len(line)-len(strings.TrimLeft(line, "`~"))]
	if len(marker) < 3 || strings.Contains(line[len(marker):], "`") {
		return ""
	}
	return marker
}

func hasText(line string) bool { return strings.TrimSpace(line) != "" }

// dedent removes the indentation that all lines share.
func dedent(lines []string) {
	shared := -1
	for _, line := range lines {
		if indent := len(line) - len(strings.TrimLeft(line, " \t")); hasText(line) && (shared < 0 || indent < shared) {
			shared = indent
		}
	}
	for i, line := range lines {
		lines[i] = line[min(max(shared, 0), len(line)):]
	}
}

// unwrap blanks a code fence around the whole document, and the rules around front matter.
func unwrap(lines []string) {
	first, last := slices.IndexFunc(lines, hasText), len(lines)-1
	if first < 0 {
		return
	}
	for !hasText(lines[last]) {
		last--
	}
	opener := strings.ToLower(strings.TrimSpace(lines[first]))
	marker := fenceOf(opener)
	if marker != "" && strings.TrimSpace(lines[last]) == marker && slices.Contains([]string{"", "md", "markdown", "text"}, strings.TrimSpace(opener[len(marker):])) {
		lines[first], lines[last] = "", ""
	} else if opener == "---" {
		if end := slices.IndexFunc(lines[first+1:], func(line string) bool { return strings.TrimSpace(line) == "---" }); end >= 0 {
			lines[first], lines[first+1+end] = "", ""
		}
	}
}
