package math

import (
	"strings"
	"testing"

	"github.com/assay/assay/internal/reward/rewardtest"
)

// Each line is "reference ✓ spelling ✓ … ✗ near miss ✗ …". Answers are boxed.
var equivalences = map[string]string{
	"numbers": `
		42 ✓ 42.0 ✓ 042 ✓ +42 ✓ 42. ✓ 4.2e1 ✓ 6 \cdot 7 ✓ 6 x 7 ✓ ４２ ✓ \mathbf{42} ✓ \text{42} ✓ **42** ✗ -42 ✗ 4 2 ✗ 42.001 ✗ 42! ✗ 42x ✗ 42\pi ✗ 42^2 ✗ 42i
		9 ✓ \text{nine} ✓ \text{only } 9 ✓ 9^{\text{th}} ✓ 9th ✓ \approx 9 ✗ \text{not } 9 ✗ \text{less than } 9 ✗ \text{at least } 9 ✗ 9 \text{ or more} ✗ 9 \text{ squared} ✗ \pm 9 ✗ 9+ ✗ >9 ✗ 9 \text{ is wrong} ✗ 9 \approx 10 \approx 11
		-5 ✓ −5 ✓ - 5 ✓ (-5) ✓ -\$5 ✓ \text{negative } 5 ✗ 5 ✗ --5
		1234567 ✓ 1,234,567 ✓ 1 234 567 ✓ 1{,}234{,}567 ✓ 1,\!234,\!567 ✓ 1\,234\,567 ✓ \$1,234,567.00 ✗ 1, 234, 567 ✗ 1234,567
		2,500,000 ✓ 2.5 \text{ million} ✓ 2.5 \times 10^6 ✓ 2.5x10^6 ✓ 2.5E+6 ✓ 250万 ✗ 2.5 ✗ 2.5 \text{ billion}
		0 ✓ -0 ✓ 0.0 ✓ \sin\pi ✓ \ln 1 ✓ \sqrt{2}^2 - 2 ✓ e^{i\pi} + 1 ✗ 10^{-400} ✗ e^{-500} ✗ \emptyset ✗ 0/0 ✗ x^2 - 4 = 0 ✗ \sin(10^{-70})
		1 ✓ 0.\overline{9} ✓ 0! ✓ \sin^2 x + \cos^2 x ✓ (-1)^{10^{30}} ✓ i^4 ✗ 1 + 10^{-90} ✗ e^{10^{-90}} ✗ 0.99999999 ✗ \frac{1}{0} ✗ 1 + \pi \cdot 10^{-90}
		2^{100} + 1 ✓ 1267650600228229401496703205377 ✓ 4^{50} + 1 ✓ 2**100 + 1 ✗ 2^{100}
		34_7 ✓ 34_{7} ✓ 34_{\text{7}} ✓ 34₇ ✗ 347 ✗ 25 ✗ 34_8 ✗ 34
		25 ✓ 25_{10} ✗ 25_7`,
	"fractions and decimals": `
		\frac{1}{2} ✓ \frac12 ✓ \dfrac 1 2 ✓ \tfrac{2}{4} ✓ \cfrac1{2} ✓ 1/2 ✓ .5 ✓ 0{,}5 ✓ ½ ✓ 2^{-1} ✓ 2^-1 ✓ {1 \over 2} ✓ 1 \div 2 ✓ 50\% ✓ 1:2 ✗ 2 ✗ 0.50001 ✗ 12 ✗ 1,2
		\frac{1}{3} ✓ 0.33333 ✓ 0.333333333 ✓ 0.\overline{3} ✓ 0.\dot{3} ✓ 0.333\ldots ✓ 0.333... ✓ 33.333\% ✓ 3.3333 \times 10^{-1} ✓ \frac13 \approx 0.33 ✗ 0.33 ✗ 0.3333 ✗ 0.33334 ✗ \frac{33333}{100000}
		0.66667 ✓ \frac23 ✗ 0.666667
		\frac{1}{7} ✓ 0.\overline{142857} ✓ 0.\dot{1}4285\dot{7} ✓ 0.14286 ✗ 0.14285
		\frac{1}{6} ✓ 0.1\overline{6} ✗ 0.\overline{16}
		\frac{1}{1024} ✓ 0.0009765625 ✗ 0.00097656
		\pi ✓ π ✓ pi ✓ 3.1416 ✓ 4\arctan 1 ✓ \arccos(-1) ✓ 180^\circ ✗ 3.14 ✗ 3.1415 ✗ \frac{355}{113}
		2\frac{1}{4} ✓ \frac94 ✓ 2.25 ✓ 2 1/4 ✓ 2¼ ✓ 2\frac14 ✗ \frac12 ✗ 21/4
		-1\frac{1}{2} ✓ -1.5 ✗ -0.5
		\frac{70}{9} \approx 7.78 ✓ \frac{140}{18} ✓ 7.78 ✗ 7.8
		7.78 ✓ \frac{70}{9} \approx 7.78 ✗ 6 \approx 7.78 ✗ \frac{70}{9}`,
	"units": `
		25\% ✓ 25 ✓ 0.25 ✓ \frac14 ✓ 25 \text{ percent} ✓ 25％ ✗ 0.25\% ✗ 2500\% ✗ 2.5
		60^\circ ✓ 60 ✓ 60° ✓ 60^{\circ} ✓ 60\degree ✓ 60 \text{ degrees} ✓ \frac{\pi}{3} ✓ \frac{\pi}{3} \text{ rad} ✓ \angle ABC = 60^\circ ✗ \frac{\pi}{6} ✗ \frac{\pi}{3}^\circ
		60 ✗ \frac{\pi}{3}
		22.5^\circ ✓ 22^\circ 30' ✗ 22^\circ 50'
		12 \text{ cm}^2 ✓ 12 ✓ 12\,\mathrm{cm}^2 ✓ 12 cm² ✓ 12 \text{ square centimeters} ✓ 12\mathrm{~cm}^{2} ✗ 12 \text{ km}^2 ✗ 144
		9.8 ✓ 9.8 \text{ m/s}^2 ✓ 9.8 m/s^2 ✓ 9.8\,\mathrm{m}\,\mathrm{s}^{-2} ✓ 9.8^\circ C ✓ 9.8 \text{ apples each} ✓ €9.80 ✓ 9.8元 ✓ 9.8 \text{ min} ✗ 9.8 n
		10\% \text{ increase} ✓ 10\% ✓ 10 \text{ percent increase} ✗ 10\% \text{ decrease}
		5 \text{ m/s} ✓ 5 \text{ meters per second} ✗ 5 \text{ km/h}
		4t ✓ t \cdot 4 ✗ 4 ✗ 4T
		3 m ✓ 3m ✗ 3
		2 ✗ 2m ✗ 2 \text{ hours } 30 \text{ minutes}
		4:30 \text{ p.m.} ✓ 4:30 ✓ 4:30 PM ✓ 16:30 ✓ \text{4:30 pm} ✗ 4:30 \text{ a.m.} ✗ 2:15 ✗ \frac{2}{15} ✗ 30
		1:15 ✓ 01:15 ✗ 3:45 ✗ \frac{1}{15}
		9:16 ✓ \frac{9}{16} ✓ 27:48 ✗ 16:9
		1:2:3 ✓ 2:4:6 ✗ 1:3:2 ✗ 1:6`,
	"constants": `
		2\sqrt{3} ✓ \sqrt{12} ✓ 2\sqrt3 ✓ 2√3 ✓ 2*sqrt(3) ✓ \frac{6}{\sqrt 3} ✓ 12^{0.5} ✓ \sqrt[4]{144} ✓ 4\sin 60^\circ ✓ 2\tan\frac{\pi}{3} ✓ 3.4641 ✗ 3\sqrt2 ✗ 3.46 ✗ \sqrt{23}
		\sqrt{5+2\sqrt6} ✓ \sqrt2 + \sqrt3 ✓ \frac{1}{\sqrt3-\sqrt2} ✗ \sqrt5
		-2 ✓ \sqrt[3]{-8} ✓ (-8)^{1/3} ✓ ∛(-8) ✓ \lfloor -1.5 \rfloor ✓ \lceil -\sqrt5 \rceil ✓ -|-2| ✓ \begin{vmatrix}1&2\\3&4\end{vmatrix} ✗ \sqrt{-4}
		3 ✓ \log_2 8 ✓ \log_28 ✓ \log_{2}(8) ✓ log2(8) ✓ \lg 1000 ✓ \log 1000 ✓ \ln e^3 ✓ \lfloor \log_2 8 \rfloor ✓ \gcd(6, 9) ✓ 17 \bmod 7 ✓ \max\{1, 3\} ✓ 1 + 2 = 3 ✗ \ln 1000
		120 ✓ 5! ✓ \binom{10}{3} ✓ {10 \choose 7} ✓ C(10, 3) ✓ \sum_{k=1}^{15} k ✓ \prod_{i=1}^5 i ✓ \operatorname{lcm}(8, 15) ✓ 8 \cdot 5!! ✓ \Gamma(6) ✗ 5!!
		1+2i ✓ 2i + 1 ✓ 1 + 2\mathrm{i} ✓ \frac{5}{1-2i} ✓ 1 + \sqrt{-4} ✗ 1-2i ✗ 3 ✗ (1, 2)
		1 + i\sqrt3 ✓ 2e^{i\pi/3} ✓ 2(\cos 60^\circ + i\sin 60^\circ) ✗ 2e^{i\pi/6}
		\frac{e^2-1}{2e} ✓ \sinh 1 ✓ (exp(1) - exp(-1))/2 ✗ \cosh 1
		\infty ✓ +\infty ✓ ∞ ✓ \text{infinity} ✓ \text{infinitely many} ✗ -\infty ✗ 10^{100}`,
	"formulas": `
		(x+1)^2 ✓ x^2+2x+1 ✓ x² + 2x + 1 ✓ x**2 + 2*x + 1 ✓ (x+1)(1+x) ✓ y = (x+1)^2 ✗ x^2+1 ✗ (y+1)^2 ✗ (X+1)^2 ✗ (x+1)^2 + 10^{-30}
		\frac{n(n+1)}{2} ✓ \binom{n+1}{2} ✓ \sum_{k=1}^n k ✓ n(n+1)/2 ✓ 1/2 n(n+1) ✗ \binom{n}{2} ✗ \frac{k(k+1)}{2}
		\frac{1}{2x} ✓ 1/2x ✓ 0.5/x ✗ 1/2 x
		\sin 2x ✓ 2\sin x\cos x ✓ 2 sinx cosx ✓ \sin(2x) ✗ 2\sin x ✗ \sin^2 x
		\arcsin x ✓ \sin^{-1} x ✓ \frac{\pi}{2} - \arccos x ✗ \csc x
		\frac{1}{\sqrt{1-x^2}} ✓ \sqrt{\frac{1}{1-x^2}} ✓ (1-x^2)^{-1/2} ✗ \frac{1}{\sqrt{x^2-1}}
		|x| ✓ \sqrt{x^2} ✓ \left|-x\right| ✓ \max(x, -x) ✓ abs(x) ✗ x
		|a-b| ✓ |b-a| ✓ ||a-b|| ✗ ||a|-|b|| ✗ a-b
		\lfloor n/2 \rfloor ✓ \lceil (n-1)/2 \rceil ✗ n/2 ✗ \lceil n/2 \rceil ✗ \lfloor (n-1)/2 \rfloor
		\lfloor x \rfloor ✗ x
		\lfloor\log_2 n\rfloor+1 ✓ \lceil\log_2(n+1)\rceil ✗ \lceil\log_2 n\rceil
		(-1)^n ✓ \cos(n\pi) ✓ (-1)^{-n} ✗ (-1)^{n+1} ✗ -1^n
		\frac{n!}{(n-k)!} ✓ k!\binom{n}{k} ✗ \binom{n}{k}
		mgh ✓ m g h ✓ h \cdot mg ✗ mg
		xy ✓ yx ✗ x
		a_{n+1} - a_n ✓ -a_{n} + a_{n + 1} ✗ a_n - a_{n+1} ✗ a
		f(2x) ✓ f(x+x) ✗ 2f(x) ✗ g(2x)
		\frac{dv}{dt} ✗ \frac{v}{t}
		e^{it} ✓ \cos t + i \sin t ✗ e^t
		\frac{\pi}{2} + k\pi, k \in \mathbb{Z} ✓ n\pi + \pi/2 ✓ x = \frac{(2k+1)\pi}{2} \ (k \in Z) ✓ \{x \mid x = k\pi + \frac{\pi}{2}, k \in \mathbb{Z}\} ✗ \frac{\pi}{2} + 2k\pi
		x^2 + C ✓ c + x^2 ✗ x^2
		\int_0^x t\,dt ✓ \int_{0}^{x} t dt ✗ \int_0^x t^2\,dt`,
	"collections": `
		1, 2, 3 ✓ 3,2,1 ✓ \{2, 3, 1\} ✓ 1; 2; 3 ✓ 1, 2, \text{ and } 3 ✓ x = 1 \text{ or } x = 2 \text{ or } x = 3 ✓ x \in \{1,2,3\} ✓ x_1=1, x_2=2, x_3=3 ✓ (1,2,3) ✓ 1、2、3 ✓ ①②③ ✗ 1, 2 ✗ 1, 2, 3, 4 ✗ 123 ✗ 3 ✗ (3,2,1)
		1,1,2 ✓ 2, 1, 1 ✗ 1, 2, 2 ✗ 1, 2
		27,54,108 ✓ 108, 54, 27 ✗ 27, 54108
		120,240 ✓ 120240 ✓ 240, 120 ✗ 120
		47815 ✗ 47, 815
		1,5 ✓ 5, 1 ✗ 1.5
		8 ✓ \{8\} ✓ 8 \text{ or } 2^3 ✗ 8 \text{ or } 9 ✗ 8, 9 ✗ (8, 8) ✗ 8 \text{ if } n > 1, 9 \text{ otherwise}
		1 \pm \sqrt2 ✓ 1+\sqrt2, 1-\sqrt2 ✓ x = 1 ± √2 ✓ 1 \mp \sqrt2 ✗ 1+\sqrt2 ✗ \pm 1 \pm \sqrt2
		(1, -1), (-1, 1) ✓ (\pm 1, \mp 1) ✓ x=1, y=-1; x=-1, y=1 ✓ (x, y) = (-1, 1) \text{ or } (1, -1) ✗ (\pm 1, \pm 1) ✗ (1, -1) ✗ 1, -1
		(3, 100) ✓ (3,100) ✓ \left( 3, 10^2 \right) ✓ x = 3, y = 100 ✓ y = 100, x = 3 ✓ P = (3, 100) ✓ \begin{cases} x = 3 \\ y = 100 \end{cases} ✓ \langle 3, 100 \rangle ✓ （3，100） ✓ \{(3, 100)\} ✗ (100, 3) ✗ 3100 ✗ \{3, 100\} ✗ [3, 100] ✗ x = 100, y = 3
		(1000, 2) ✓ (1,000, 2) ✗ (1, 0, 2)
		a=1, b=2 ✓ b=2, a=1 ✓ 1, 2 ✓ (a, b) = (1, 2) ✓ (b, a) = (2, 1) ✓ (1, 2) ✗ a=2, b=1 ✗ (2, 1) ✗ a = 1
		a=1, b=1 ✓ a = b = 1 ✗ a = b = 2
		\text{max} = 2, \text{min} = 1 ✓ \text{Minimum: } 1, \text{Maximum: } 2 ✓ \max = 2, \min = 1 ✗ \text{maximum} = 1, \text{minimum} = 2
		\emptyset ✓ \varnothing ✓ \{\} ✓ \text{no real solutions} ✗ 0 ✗ \{0\}
		\begin{cases} 1 & n \text{ even} \\ 0 & n \text{ odd} \end{cases} ✓ \begin{cases} 0, & \text{if } n \text{ is odd} \\ 1, & \text{if } n \text{ is even} \end{cases} ✓ 1 \text{ for } n \text{ even}, 0 \text{ for } n \text{ odd} ✗ \begin{cases} 0 & n \text{ even} \\ 1 & n \text{ odd} \end{cases} ✗ 0, 1`,
	"regions": `
		[2, 7) ✓ 2 \le x < 7 ✓ 7 > t \geq 2 ✓ x \in [2, 7) ✓ \{x \mid 2 \leq x < 7\} ✓ \{x \in \mathbb{R} : 2 \leqslant x < 7\} ✓ x >= 2 \text{ and } x < 7 ✓ [2, 3) \cup [3, 7) ✓ [2, 7] \setminus \{7\} ✓ [0, 7) \cap [2, 9] ✗ (2, 7) ✗ [2, 7] ✗ 2, 7 ✗ 4 \le 2x < 14 ✗ x \ge 2 \text{ or } x < 7
		(-\infty, 1) \cup (1, \infty) ✓ x \neq 1 ✓ x < 1 \text{ or } x > 1 ✓ \mathbb{R} \setminus \{1\} ✓ \mathbb{R} - \{1\} ✓ (1, +\infty) \cup (-\infty, 1) ✓ (-inf, 1) U (1, inf) ✓ (-\infty, 1), (1, \infty) ✗ \mathbb{R} ✗ x - 1 \neq 0 ✗ (1, \infty)
		(0, 1) \cup (1, \infty) ✓ x > 0, x \ne 1 ✗ x > 0
		(-\infty, 0) \cup \{1\} ✓ a < 0 \text{ or } a = 1 ✗ a < 0
		(-\infty, \infty) ✓ \mathbb{R} ✓ x \in \mathbb{R} ✓ \text{all real numbers} ✗ (0, \infty)
		(-2, 2) ✓ -2 < x < 2 ✗ |x| < 2 ✗ x^2 < 4
		|x| < 2 ✓ (-2, 2) ✗ (0, 2)
		x > a ✓ (a, \infty) ✓ a < x ✗ (2a, \infty) ✗ y > a
		[0, \sqrt2] ✓ [0, 1.41421] ✗ [0, 1.41]
		(3, 1) ✗ 5 < x < 2`,
	"relations": `
		x = 5 ✓ 5 ✓ 5 = x ✓ x = 2 + 3 = 5 ✓ x - 5 = 0 ✓ 2x = 10 \Rightarrow x = 5 ✗ y = 5 ✗ x = 5 = 6 ✗ x < 5 ✗ x \ne 5 ✗ x^2 = 25
		5 ✓ x = 5 ✓ a + b = 5 ✓ \text{Area} = 5 ✓ \lim_{x \to 0} f(x) = 5 ✓ P(A|B) = 5 ✓ x \approx 5 ✗ x > 5 ✗ x \ne 5 ✗ x = 4, y = 5
		2x + 3y = 6 ✓ 4x + 6y - 12 = 0 ✓ y = 2 - \frac{2}{3}x ✓ \frac{x}{3} + \frac{y}{2} = 1 ✓ 6 = 3y + 2x ✗ 6 ✗ 2x + 3y = 7 ✗ 2x + 3y \le 6 ✗ x(2x + 3y - 6) = 0 ✗ 0 = 0 ✗ x = x
		xy = 1 ✓ y = \frac{1}{x} ✗ 1
		y^2 = x ✗ y = \sqrt{x}
		x + y < 1 ✓ 1 > y + x ✓ -2x - 2y > -2 ✗ x + y > 1 ✗ x + y \le 1
		f(x) = x^2 ✓ f(t) = t^2 ✓ y = x^2 ✓ x^2 ✓ f(x) = x^2 \text{ for all } x \in \mathbb{R} ✗ g(x) = x^2 ✗ f(t) = x^2 + t ✗ t^2
		a < b < c ✓ c > b > a ✗ b < a < c ✗ a < b \le c
		\sqrt2 < \pi ✓ \pi > \sqrt2 ✗ 1 < 2 ✗ \pi < \sqrt2
		n \equiv 2 \pmod{4} ✓ n \equiv 2 \ (\text{mod } 4) ✗ n \equiv 2 \pmod{8} ✗ 2`,
	"matrices": `
		\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix} ✓ \begin{bmatrix}1&2\\3&4\\\end{bmatrix} ✓ \left(\begin{array}{cc} 1 & 2 \\[2pt] 3 & 4 \end{array}\right) ✓ [[1, 2], [3, 4]] ✓ \frac12\begin{pmatrix} 2 & 4 \\ 6 & 8 \end{pmatrix} ✓ \begin{pmatrix} 1 & 3 \\ 2 & 4 \end{pmatrix}^T ✓ \begin{pmatrix} 0 & 1 \\ 1 & 0 \end{pmatrix}\begin{pmatrix} 3 & 4 \\ 1 & 2 \end{pmatrix} ✓ A = \begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix} ✗ \begin{pmatrix} 1 & 3 \\ 2 & 4 \end{pmatrix} ✗ (1, 2, 3, 4) ✗ \begin{vmatrix} 1 & 2 \\ 3 & 4 \end{vmatrix}
		\begin{pmatrix} 1/5 \\ -2 \end{pmatrix} ✓ (0.2, -2) ✓ -\begin{pmatrix} -0.2 \\ 2 \end{pmatrix} ✗ \begin{pmatrix} 1/5 & -2 \end{pmatrix} ✗ (-2, 0.2)`,
	"words": `
		\text{Ellipse} ✓ ellipse ✓ \text{an ellipse} ✓ \textbf{ELLIPSE}. ✗ \text{not an ellipse} ✗ \text{ellipse or circle} ✗ pellise
		\text{(C)} ✓ C ✓ \textbf{(C)}\ 12 ✓ \mathrm{C} ✗ c ✗ \text{(B)} ✗ (B)(C) ✗ C, D
		12 ✓ \textbf{(C) }12 ✗ \textbf{(C) }13
		DCBA ✓ \text{DCBA} ✗ ABCD
		Ann wins ✓ \text{Ann wins.} ✗ Ann loses ✗ Ann
		\text{Ann is the winner} ✗ \text{Bob is the winner}
		\text{Ann's age is } 5 ✓ 5 ✗ \text{Bob's age is } 5`,
	"one answer has one value": `
		9 ✗ \{8\} \approx 9 ✗ 8 + 0x \approx 9 ✗ 8 \approx 0.9 \times 10^1 ✗ \infty \approx 9 ✗ 8 + \lfloor \log 3 \rfloor ✗ 8 + \lfloor 1\% \rfloor ✗ 8 + \lfloor 1^\circ \rfloor ✗ 9 \text{ (or 8)} ✗ 9 \text{ or } 9.1 ✗ 9 \text{ millions}
		101 ✗ 100 \approx 1.01 \times 10^2 ✗ 100.4 \approx (100.8 \approx 101)
		\frac23 ✓ \frac23 \text{ or about } 0.67 ✓ \frac23\ (\approx 0.667) ✓ \frac23 \text{ (or } \frac46) ✓ \frac{200}{3}\% ✗ \frac23 \text{ or } 0.75
		0 ✓ \sin\theta = 0 ✓ a + b = 0 ✗ x^2 + x = 0 ✗ (x-1)(x-2) = 0
		B ✓ \text{Option B} ✗ \text{(B) is wrong}`,
	"conditions": `
		3^n - 1 ✓ a_n = 3^n - 1, n \ge 1 ✓ 3^n - 1 \quad (n \geq 1) ✗ 3^n - 1 \text{ for odd } n ✗ 3^n - 1, k \ge 1
		12 ✓ 12 \text{ at } x = 3 ✗ 3 \text{ at } x = 12
		x^2 + y^2 = 4 ✗ x^2 + y^2 = 4 \ (x > 0)
		x^2 + y^2 = 4 (x \ne 2) ✓ y^2 = 4 - x^2, x \neq 2 ✗ x^2 + y^2 = 4
		n \ge 3 ✓ \text{all integers } n \geq 3 ✗ \text{odd } n \ge 3`,
	"other notation": `
		\frac12 h(a+b) ✓ \frac{(a+b)h}{2}
		x_1^2 ✓ x^2_1 ✗ x^2_2
		\binom{2n}{n} ✓ C_{2n}^{n} ✓ \frac{(2n)!}{(n!)^2} ✗ C_{2n}^{2}
		np.sqrt(8) ✓ 2\sqrt2 ✓ \large\sqrt8 \checkmark
		(2, -1) ✓ P(2, -1) ✓ x = 2 \quad y = -1 ✓ \begin{array}{l} x = 2 \\ y = -1 \end{array} ✗ P(-1, 2) ✗ f(2, -1)
		\{2, 4, \ldots, 10\} ✓ 2, 4, 6, 8, 10 ✓ A \cap B = \{10, 8, \dots, 2\} ✗ 2, 4, 10 ✗ 2, 3, \ldots, 10 ✗ 2, 4, \ldots, 2000000000
		ABD ✓ A, B \text{ and } D ✗ A, B
		5 \text{ km} ✓ 5 千米 ✗ 5 m
		45 ✓ 45^o ✓ 45 \frac{\text{km}}{\text{h}} ✓ 45\,\mu\text{m}
		\frac{7}{15} ✓ 7:15 ✗ 14:30 ✗ 7:15 \text{ am}
		101_2 ✓ 101_{(2)} ✓ 101_{\text{two}}
		> ✓ \gt ✗ <`,
	"references": `
		$\\frac{3}{4}$ ✓ 0.75 ✗ 3
		\[ x = 2 \]. ✓ 2
		$1$ and $2$ ✓ 2, 1 ✗ 2
		Half of $8$ is $\boxed{4}$, and $4 < 5$. ✓ 4 ✗ 5
		8 / 2 = <<8/2=4>>4 #### 4 ✓ 4 ✗ 8
		["17"] ✓ 17`,
	"past the caps": `
		7^{7^{7^{7}}} ✓ 7^{7^{823543}} ✓ {7}^{7^{7^7}} ✗ 7^{7^{7^{7}}} + 1 ✗ 7^{7^{7^{8}}} ✗ 12
		(10^9)! - 1 ✓ -1 + 1000000000! ✗ (10^9)!
		2^{1000000} ✓ 4^{500000} ✗ 2^{1000000} + 1 ✗ 2^{1000001}
		2^{2024} - 1 ✓ (2^{1012} - 1)(2^{1012} + 1) ✗ 2^{2024}
		2024! ✓ 2024 \cdot 2023! ✗ 2024! + 1
		(1+\sqrt2)^{2024} + 1 ✓ 1 + (\sqrt2+1)^{2024} ✗ (1+\sqrt2)^{2024} + 2`,
}

func TestEquivalence(t *testing.T) {
	scorer := rewardtest.New(t, new(Settings), "")
	for topic, lines := range equivalences {
		t.Run(topic, func(t *testing.T) {
			forEachCase(lines, func(reference, answer string, want float64) {
				if s := rewardtest.One(t, scorer, reference, `\boxed{`+answer+`}`); s.Value == nil || *s.Value != want {
					t.Errorf("%s against %s: want %v, got %v %s", answer, reference, want, s.Evidence["reason"], s.Error)
				}
			})
		})
	}
}

// forEachCase reads lines of "reference ✓ right ✗ wrong", in which ⏎ is a line break.
func forEachCase(lines string, f func(reference, answer string, want float64)) {
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		parts := strings.Split(strings.NewReplacer(" ✓", "\x001", " ✗", "\x000", "⏎", "\n").Replace(strings.TrimSpace(line)), "\x00")
		for _, part := range parts[1:] {
			f(parts[0], strings.TrimSpace(part[1:]), float64(part[0]-'0'))
		}
	}
}
