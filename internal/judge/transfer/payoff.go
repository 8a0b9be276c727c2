package transfer

// A Payoff is what a rollout earns, format aside, by who named the better
// response. The default is the paper's sum of ±1 and ±1; each of its explicit
// variants is another table.
type Payoff struct {
	Both       float64 `key:"both" default:"2" min:"-1000" max:"1000" help:"The rollout and the proxy are right."`
	WriterOnly float64 `key:"writer_only" default:"0" min:"-1000" max:"1000" help:"Only the rollout is right."`
	ProxyOnly  float64 `key:"proxy_only" default:"0" min:"-1000" max:"1000" help:"Only the proxy is right."`
	Neither    float64 `key:"neither" default:"-2" min:"-1000" max:"1000" help:"Both are wrong."`
}

// of looks up the table. The proxy's part runs from −1, wrong, to 1, right; a
// divided panel's lies between, and a masked one is 0.
func (p Payoff) of(writerRight bool, proxyPart float64) float64 {
	right, wrong := p.ProxyOnly, p.Neither
	if writerRight {
		right, wrong = p.Both, p.WriterOnly
	}
	share := (proxyPart + 1) / 2
	return share*right + (1-share)*wrong
}

func (p Payoff) least() float64 { return min(p.Both, p.WriterOnly, p.ProxyOnly, p.Neither) }
