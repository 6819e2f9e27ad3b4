-- The formulas of Prelude.Temporal as a user might type them: no `open`, no types, no guards, other names, and
-- one-hots built from `=`. Each `fn` takes the arguments of the prelude's definition, with numbers for one-hots.

def hot(x, n) ≔ x[:, new] = range(n)[new, :]
def inState(t, x) ≔ hot(x, rows(t))
def doing(t, x) ≔ hot(x, cols(t))
def nonzero(d) ≔ d + (d = 0)
def peak(m) ≔ most("xy->x", m)
def argmaxes(m) ≔ let top ≔ m = peak(m)[:, new] in top / einsum("xy->x", top)[:, new]

def lookup(t, u) ≔ einsum("nx,xy->ny", u, t)
def entry(t, u, w) ≔ einsum("nx,ny,xy->n", u, w, t)
def histogram(u, w) ≔ einsum("nx,ny->xy", u, w)
def deposit(u, w, e) ≔ einsum("nx,ny,n->xy", u, w, e)
def decay(e, γ, λ) ≔ γ · λ · e
def margins(k) ≔ einsum("xyj,xyz->xyz", k, ones(k))

fn myRowsAt(t, x) ↦ lookup(t, inState(t, x))
fn myValuesAt(t, x, y) ↦ entry(t, inState(t, x), doing(t, y))
fn myVisits(x, y, t) ↦ histogram(inState(t, x), doing(t, y))
fn myScattered(x, y, e, t) ↦ deposit(inState(t, x), doing(t, y), e)
fn myNudged(t, x, y, goal, α) ↦
  let u ≔ inState(t, x) in
  let w ≔ doing(t, y) in
  t + α · deposit(u, w, goal − entry(t, u, w)) / nonzero(histogram(u, w))
fn myQTarget(t, x, r, γ, over) ↦ r + γ · (1 − over) · peak(lookup(t, inState(t, x)))
fn mySarsaTarget(t, x, y, r, γ, over) ↦ r + γ · (1 − over) · einsum("ny,ny->n", doing(t, y), lookup(t, inState(t, x)))
fn myExpectedTarget(t, π, x, r, γ, over) ↦
  r + γ · (1 − over) · einsum("ny,ny->n", lookup(π, inState(t, x)), lookup(t, inState(t, x)))
fn myCrossTarget(t, t2, x, r, γ, over) ↦
  r + γ · (1 − over) · einsum("ny,ny->n", argmaxes(lookup(t, inState(t, x))), lookup(t2, inState(t, x)))
fn myFaded(e, γ, λ) ↦ decay(e, γ, λ)
fn myAccumulated(e, x, y, γ, λ) ↦ decay(e, γ, λ) + histogram(inState(e, x), doing(e, y))
fn myReplaced(e, x, y, γ, λ) ↦ max(decay(e, γ, λ), histogram(inState(e, x), doing(e, y)) > 0)
fn myTracedStep(t, e, δ, α) ↦ t + α · einsum("n->", δ) · e
fn myTallied(x, y, x2, t) ↦ einsum("nx,ny,nz->xyz", inState(t, x), doing(t, y), inState(t, x2))
fn myTotals(k) ↦ margins(k)
fn myModelled(k) ↦ k / nonzero(margins(k))
fn myPayoffs(x, y, r, t) ↦ deposit(inState(t, x), doing(t, y), r) / nonzero(histogram(inState(t, x), doing(t, y)))

-- One row, read with a one-hot vector.
fn row(t, x) ↦ einsum("x,xy->y", range(rows(t)) = x, t)
