package dev.heapsmith.core.block;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class IdleRuleTest {
  private static final long MIB = 1 << 20;

  @Test
  void aSmallHeapMayKeepFourMebibytesAndALargeOneAQuarter() {
    assertThat(IdleRule.excess(5 * MIB, 0)).isEqualTo(MIB);
    assertThat(IdleRule.excess(4 * MIB, 16 * MIB)).isZero();
    assertThat(IdleRule.excess(30 * MIB, 100 * MIB)).isEqualTo(5 * MIB);
  }
}
