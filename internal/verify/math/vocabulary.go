package math

import (
	"strings"
	"unicode/utf8"
)

// table reads entries of the form "meaning=spelling,spelling" into a map from
// each spelling to its meaning. An entry without "=" means itself.
func table(entries string) map[string]string {
	meanings := map[string]string{}
	for entry := range strings.FieldsSeq(entries) {
		meaning, spellings := entry, entry
		if i := strings.LastIndexByte(entry, '='); i > 0 {
			meaning, spellings = entry[:i], entry[i+1:]
		}
		for spelling := range strings.SplitSeq(spellings, ",") {
			meanings[spelling] = meaning
		}
	}
	return meanings
}

func listed(meanings map[string]string, spelling string) bool {
	_, ok := meanings[spelling]
	return ok
}

// Functions, written with or without a backslash.
var functions = table(`sin cos sec sinh cosh tanh coth exp ln log lg max min gcd lcm det abs floor Re Im
	tan=tan,tg cot=cot,ctg csc=csc,cosec ceil=ceil,ceiling sgn=sgn,sign factorial=factorial cbrt
	arcsin=arcsin,asin arccos=arccos,acos arctan=arctan,atan,arctg arccot=arccot,arcctg arcsec arccsc
	binom=binomial,comb`)

// LaTeX commands that stand for an operator or a bracket.
var operatorCommands = table(`*=cdot,times,ast,cdotp,bullet /=div,slash ±=pm ∓=mp °=circ,degree,textdegree,deg '=prime
	≤=le,leq,leqslant,leqq ≥=ge,geq,geqslant,geqq <=lt >=gt ≠=ne,neq ≈=approx,simeq,sim,cong,doteq ==equiv,coloneqq
	∈=in ∉=notin ∪=cup,bigcup ∩=cap,bigcap ∖=setminus,backslash,smallsetminus ∅=emptyset,varnothing ∞=infty
	⌊=lfloor ⌋=rfloor ⌈=lceil ⌉=rceil ⟨=langle ⟩=rangle |=vert,lvert,rvert,Vert,lVert,rVert ∣=mid
	⦃=lbrace ⦄=rbrace [=lbrack ]=rbrack :=colon …=ldots,dots,cdots %=percent ∀=forall ∠=angle,measuredangle △=triangle
	frac=frac,dfrac,tfrac,cfrac,nicefrac,sfrac binom=binom,dbinom,tbinom √=sqrt,surd ∑=sum ∏=prod
	over choose row=cr mod=bmod,mod pmod or=lor,vee and=land,wedge ⇒=Rightarrow,implies,Longrightarrow,iff,Leftrightarrow
	bar=overline,bar dot ddot hat=hat,widehat tilde=tilde,widetilde vec=vec,overrightarrow ℝ=R ℤ=Z ℕ=N ℚ=Q`)

// LaTeX commands that stand for a letter.
var letterCommands = table(`α=alpha β=beta γ=gamma δ=delta ε=epsilon,varepsilon ζ=zeta η=eta θ=theta,vartheta
	ι=iota κ=kappa λ=lambda μ=mu ν=nu ξ=xi π=pi,uppi ρ=rho,varrho σ=sigma τ=tau υ=upsilon φ=phi,varphi χ=chi ψ=psi ω=omega
	Γ=Gamma Δ=Delta Θ=Theta Λ=Lambda Ξ=Xi Π=Pi Σ=Sigma Φ=Phi Ψ=Psi Ω=Omega ħ=hbar l=ell ℧=mho ℵ=aleph ∂=partial i=imath`)

// LaTeX commands that change only how an answer looks.
var layoutCommands = table(`left right middle big Big bigg Bigg bigl bigr Bigl Bigr biggl biggr Biggl Biggr
	quad qquad enspace thinspace space displaystyle textstyle scriptstyle limits nolimits rm bf it hline nonumber
	boxed fbox framebox underline mathbf boldsymbol bm mathit mathcal mathsf mathop ensuremath
	large Large LARGE huge Huge small pounds euro yen textdollar therefore checkmark blacksquare qed`)

// LaTeX commands whose argument is text.
var textCommands = table(`text textbf textit textrm textsf texttt textnormal textup mbox hbox mathrm operatorname emph`)

// LaTeX commands whose argument is no part of the answer.
var droppedCommands = table(`hspace vspace phantom tag label color textcolor`)

// Characters that are another spelling of an operator.
var operatorCharacters = table(`-=−,–,—,‐,‑ *=×,·,⋅,∙,∗,• /=÷,⁄,∕ ≤=⩽,≦ ≥=⩾,≧ ≈=≃,≅ ==≡ °=º,˚,∘ '=′,’ ∅=⌀,Ø
	⟨=〈 ⟩=〉 …=⋯ .=。 :=∶ or=或,∨ and=和,且,及,∧ ⇒=⟹,⇔`)

// Words that are another spelling of an operator.
var operatorWords = table(`and or mod=mod,modulo √=sqrt ∞=inf,infty,infinity,oo %=percent,pct,percentage
	°=degree,degrees,deg,度 -=minus,negative,负 +=plus`)

// Short English words, which would otherwise read as products of variables.
var shortWords = table(`the for all any not yes odd one two six ten are was has had but nor its per you his her she
	who why how can may get got let see say set sum now new old our out too use way day did does than try
	is it if in no of on so to we he be do up us`)

// Units, by a name for each. Quantities in different units differ.
var units = table(`mm=mm,millimeter,millimeters,毫米 cm=cm,centimeter,centimeters,centimetre,centimetres,厘米 dm
	m=m,meter,meters,metre,metres,米 km=km,kilometer,kilometers,kilometre,kilometres,千米,公里 nm
	in=inch,inches ft=ft,foot,feet yd=yd,yard,yards mi=mi,mile,miles mph kph
	g=g,gram,grams,克 kg=kg,kilogram,kilograms,千克 lb=lb,lbs,pound,pounds oz=oz,ounce,ounces
	l=l,L,liter,liters,litre,litres gal=gal,gallon,gallons mol
	s=s,second,seconds,secs,秒 min=minute,minutes,mins,分钟 h=h,hr,hrs,hour,hours,小时 day=day,days week=week,weeks
	month=month,months year=year,years,yr dollar=dollar,dollars,usd cent=cent,cents
	N=newton,newtons J=joule,joules W=watt,watts V=volt,volts K=kelvin Ω=ohm,ohms
	hz khz mhz ghz ev kev mev kj kw kpa atm rad=rad,radian,radians unit=unit,units am pm`)

// Words in a unit that do not tell it from another.
var unitFillers = table(`unit units square sq squared cubic cubed per each a an the of in total`)

// unitLetters are units in text, and variables elsewhere.
const unitLetters = "mgshlLNJKVWACFMTΩμ"

// Words that multiply the number before them, by this power of ten.
var scaleWords = map[string]int64{
	"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12, "万": 4, "亿": 8,
}

// Words before a value that leave it as it is.
var fillers = table(`only exactly just simply precisely approximately approx about around roughly
	therefore thus hence so then indeed clearly either both option choice 约`)

// Words that link a name to its value.
var copulas = table(`is are was were be equals 是 为`)

// Words that change or deny the value next to them, so cannot be dropped.
var qualifiers = table(`not never cannot isn wrong incorrect except than least most between above below under over
	factorial root half halves third thirds quarter quarters fourths fifths sixths eighths tenths hundredths
	dozen dozens hundreds thousands millions billions multiple multiples 不 非 至 以`)

// Words that say a value is not the answer.
var denials = table(`not never cannot wrong incorrect except`)

// Words that limit a value to some of the cases.
var caseWords = table(`odd even else otherwise`)

// Modules whose names come before a function in data sets, as in np.sqrt(2).
var pythonModules = table(`np numpy math sympy`)

// Words that start a condition on the value before them.
var conditionWords = table(`for where when whenever if with provided otherwise`)

// Words that show a condition to be only a declaration, as in "for any integer k".
var declarationWords = table(`all any every some each arbitrary constant constants integer integers real`)

var numberWords = strings.Fields(`zero one two three four five six seven eight nine ten eleven twelve
	thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty`)

// phrases are answers in words that have a symbol. They are written without spaces.
var phrases = table(`∞=infinite,infinitelymany,infinitelymanysolutions
	∅=nosolution,nosolutions,norealsolution,norealsolutions,norealroots,emptyset,无解
	ℝ=allreals,allrealnumbers,anyrealnumber,realnumbers`)

// looksLikeWord guesses whether letters outside \text are a word rather than
// a product of variables.
func looksLikeWord(run string) bool {
	if len(run) < 2 || strings.ToLower(run[1:]) != run[1:] {
		return false
	}
	lower := strings.ToLower(run)
	if isName := len(run) == 3 && run != lower; len(run) < 4 && (!isName || listed(shortWords, lower)) {
		return listed(shortWords, lower)
	}
	for i := 1; i < len(lower); i++ {
		// Variables are multiplied in alphabetical order: abcd, axyz.
		if lower[i] <= lower[i-1] {
			return strings.ContainsAny(lower, "aeiouy")
		}
	}
	return listed(qualifiers, lower) || listed(units, lower)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func isAlphanumeric(c byte) bool { return isDigit(c) || isLetter(c) }

// oneOf reports whether s is a single one of the characters.
func oneOf(characters, s string) bool {
	return utf8.RuneCountInString(s) == 1 && strings.Contains(characters, s)
}

// span returns the length of the start of s whose bytes pass the test.
func span(s string, test func(byte) bool) int {
	n := 0
	for n < len(s) && test(s[n]) {
		n++
	}
	return n
}

// startsWith reports whether the first byte of s passes the test.
func startsWith(s string, test func(byte) bool) bool { return s != "" && test(s[0]) }

// endsWith reports whether the last byte of s passes the test.
func endsWith(s string, test func(byte) bool) bool { return s != "" && test(s[len(s)-1]) }

func isSpace(c byte) bool { return c == ' ' || '\t' <= c && c <= '\r' }

// braced returns the contents of the braces that s starts with, and what follows them.
func braced(s string) (inside, rest string, ok bool) {
	if !strings.HasPrefix(s, "{") {
		return "", s, false
	}
	depth := 0
	for i := 0; i < len(s); i++ {
		switch s[i] {
		case '\\':
			i++
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return s[1:i], s[i+1:], true
			}
		}
	}
	return "", s, false
}
