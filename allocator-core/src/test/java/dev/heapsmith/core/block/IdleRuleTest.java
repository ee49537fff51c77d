package dev.heapsmith.core.block;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class IdleRuleTest {
  private static final long MIB = 1 << 20;

  private final IdleRule rule = new IdleRule();

  @Test
  void whatARecentPeakNeededMayStayForOnePurgeDelay() {
    rule.sample(100 * MIB, 0);
    rule.sample(20 * MIB, 2);
    assertThat(rule.excess(105 * MIB, 20 * MIB)).isZero();
    rule.sample(20 * MIB, 3);
    assertThat(rule.excess(105 * MIB, 20 * MIB)).isEqualTo(100 * MIB);
  }

  @Test
  void aSmallHeapMayKeepFourMebibytesAndALargeOneAQuarter() {
    assertThat(rule.excess(5 * MIB, 0)).isEqualTo(MIB);
    assertThat(rule.excess(4 * MIB, 16 * MIB)).isZero();
    assertThat(rule.excess(30 * MIB, 100 * MIB)).isEqualTo(5 * MIB);
  }
}
