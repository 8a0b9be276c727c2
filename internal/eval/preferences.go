package eval

// Preferences returns the pairs that an evaluation would compare.
func (c *Case) Preferences() []Pair { return c.pairs() }

// Place says where the case is, for messages.
func (c *Case) Place() string { return c.place() }
