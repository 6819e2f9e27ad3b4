-- The prelude's functions that the benchmarks call.
open Prelude.Returns
open Prelude.Decisions
open Prelude.Traces

fn returns(rw, v2, g, lam, done, cut) ↦ lambdaReturns(rw, v2, g, lam, done, cut)
fn estimates(rw, v, v2, g, lam, done, cut) ↦ advantages(rw, v, v2, g, lam, done, cut)
fn stepped(rw, v2, g, n, done, cut) ↦ nStepReturns(rw, v2, g, n, done, cut)
fn dense(p, r, g, tolerance) ↦ valueIteration(p, r, g, tolerance)
fn listed(next, chance, rw, done, g, tolerance) ↦ listedValueIteration(next, chance, rw, done, g, tolerance)
fn improved(p, r, g, tolerance) ↦ policyIteration(p, r, g, tolerance)
fn product(x, y) ↦ einsum("ij,jk->ik", x, y)
fn chain(x, y, v) ↦ einsum("ij,jk,k->i", x, y, v)
fn mixed(pol, p) ↦ einsum("sa,sat->st", pol, p)
fn soft(q, tau) ↦ boltzmann(q, tau)
fn greedy(q, eps) ↦ exploring(q, eps)
