package dev.heapsmith.core.block;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class ParkedBlocksTest {
  private final QuickLists parked = new QuickLists(2);

  @Test
  void theLastBlockOfExactlyASizeComesBackFirst() {
    parked.park(1000, 48);
    parked.park(2000, 48);
    assertThat(parked.take(32)).isZero();
    assertThat(new long[] {parked.take(48), parked.take(48), parked.take(48)})
        .containsExactly(2000, 1000, 0);
  }

  @Test
  void onlyAFewSmallBlocksAreKept() {
    assertThat(parked.hasRoomFor(1040)).isFalse();
    parked.park(1000, 1024);
    assertThat(parked.hasRoomFor(1024)).isTrue();
    parked.park(3000, 1024);
    assertThat(parked.hasRoomFor(1024)).isFalse();
    assertThat(parked.bytes()).isEqualTo(2048);
  }
}
