package dev.heapsmith.tests.model;

/** What can go wrong around a call. Each run has only some, so that none drowns the others. */
enum Hazard {
  /** A source or a handler first runs other operations to their end, on another thread. */
  INTRUDERS(0.8),

  /** A source gives nothing, or a source or a handler throws an exception. */
  REFUSALS(0.6),

  /** A source or a handler throws an {@link Error}. */
  ERRORS(0.4),

  /**
   * A request on another thread is left waiting for a source call, which then goes on. The two
   * calls race to their ends, so a failure may take several tries to repeat.
   */
  WAITERS(0.35),

  /** A call runs out of stack at every depth. What lies at a depth depends on the JIT compiler. */
  STACK_OVERFLOWS(0.2),

  /** A call runs out of Java heap at one point after another, which depend on the collector. */
  FULL_JAVA_HEAP(0.03);

  final double shareOfRuns;

  Hazard(double shareOfRuns) {
    this.shareOfRuns = shareOfRuns;
  }
}
