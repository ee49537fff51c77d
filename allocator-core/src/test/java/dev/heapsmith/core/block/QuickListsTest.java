package dev.heapsmith.core.block;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class QuickListsTest {
  private final QuickLists lists = new QuickLists(2);

  @Test
  void theLastBlockOfExactlyASizeComesBackFirst() {
    lists.add(1000, 48);
    lists.add(2000, 48);
    assertThat(lists.take(32)).isZero();
    assertThat(new long[] {lists.take(48), lists.take(48), lists.take(48)})
        .containsExactly(2000, 1000, 0);
  }

  @Test
  void onlyAFewSmallBlocksAreKept() {
    assertThat(lists.hasRoomFor(1040)).isFalse();
    lists.add(1000, 1024);
    assertThat(lists.hasRoomFor(1024)).isTrue();
    lists.add(3000, 1024);
    assertThat(lists.hasRoomFor(1024)).isFalse();
    assertThat(lists.bytes()).isEqualTo(2048);
  }
}
