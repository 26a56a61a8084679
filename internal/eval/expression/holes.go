package expression

// Holes cuts text at its templates, for a caller that must escape what goes into them.
// There is one more literal than there are holes: hole i lies between literals i and i+1.
func (c *Compiler) Holes(text string) (literals []string, holes []*Expression, err error) {
	all, err := c.split(text)
	literals = []string{""}
	for _, p := range all {
		literals[len(literals)-1] += p.text
		if p.expression != nil {
			literals, holes = append(literals, ""), append(holes, p.expression)
		}
	}
	return literals, holes, err
}
