package dev.heapsmith.pool;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.handles.Handles;
import dev.heapsmith.testkit.Concurrently;
import dev.heapsmith.testkit.Garbage;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ObjectPoolTest {
  record Point(double x, double y) {}

  record Place(@Capacity(8) String name, Point at, int visits) {}

  private static final Place HOME = new Place("home", new Point(1, 2), 3);

  @AutoClose
  private final ObjectPool<Place> places =
      ObjectPool.of(Struct.of(Place.class), HeapConfig.builder("places").build());

  @Test
  void objectsAreCreatedReadAndOverwritten() {
    long first = places.create(HOME);
    long second = places.create(HOME);
    places.set(second, new Place("work", new Point(4, 5), 6));
    assertThat(second - first).isEqualTo(32);
    assertThat(places.get(first)).isEqualTo(HOME);
    assertThat(places.get(second).name()).isEqualTo("work");
  }

  @SuppressWarnings("ArrayRecordComponent")
  record Route(byte kind, @Capacity(3) long[] times, @Capacity(2) Point[] stops) {}

  @Test
  void accessorsReachTheElementsOfArrays() {
    try (ObjectPool<Route> routes =
        ObjectPool.of(Struct.of(Route.class), HeapConfig.builder("routes").build())) {
      long route =
          routes.create(
              new Route(
                  (byte) 1, new long[] {1, 2, 3}, new Point[] {new Point(4, 5), new Point(6, 7)}));
      Field.OfLong times = routes.longField("times[]");
      times.at(2).setRelease(route, times.at(1).getAcquire(route) * 10);
      routes.doubleField("stops[].y").at(1).set(route, 8);
      assertThat(routes.get(route).times()).containsExactly(1, 2, 20);
      assertThat(routes.field("stops[]", Point.class).at(1).get(route)).isEqualTo(new Point(6, 8));
      assertThatThrownBy(() -> times.at(3)).isInstanceOf(IndexOutOfBoundsException.class);
      assertThatThrownBy(() -> routes.byteField("kind").at(0))
          .isInstanceOf(IndexOutOfBoundsException.class);
    }
  }

  @Test
  void accessorsReachOneField() {
    long place = places.create(HOME);
    places.doubleField("at.y").set(place, 9);
    places.field("name", String.class).set(place, "shed");
    assertThat(places.intField("visits").get(place)).isEqualTo(3);
    assertThat(places.get(place)).isEqualTo(new Place("shed", new Point(1, 9), 3));
    assertThatThrownBy(() -> places.longField("visits"))
        .hasMessageContaining("Place.visits is a int");
    assertThatThrownBy(() -> places.intField("visit"))
        .hasMessageContaining("has no component visit");
  }

  @Test
  void aDestroyedReferenceIsRefused() {
    places.create(HOME);
    long place = places.create(HOME);
    Field.OfInt visits = places.intField("visits");
    places.destroy(place);
    Stream.<Runnable>of(
            () -> places.get(place),
            () -> places.set(place, HOME),
            () -> places.destroy(place),
            () -> visits.get(place),
            () -> visits.set(place, 1))
        .forEach(call -> assertThatThrownBy(call::run).isInstanceOf(InvalidBlockException.class));
  }

  record Moody(int value) {
    @Override
    public int value() {
      return Math.toIntExact(2L * value);
    }
  }

  @Test
  void aFailedCreateTakesNoBlock() {
    assertThatThrownBy(() -> places.create(new Place("far too long", HOME.at(), 0)))
        .hasMessageContaining("Place.name");
    ObjectPool<Moody> moods = ObjectPool.in(Struct.of(Moody.class), places.heap());
    assertThatThrownBy(() -> moods.create(null)).isInstanceOf(IllegalArgumentException.class);
    assertThatThrownBy(() -> moods.create(new Moody(Integer.MAX_VALUE)))
        .isInstanceOf(ArithmeticException.class);
    assertThat(places.heap().stats().liveBlocks()).isZero();
  }

  @Test
  void typesThatFitShareAPool() {
    try (ObjectPool<Point> points = ObjectPool.in(Struct.of(Point.class), places.heap())) {
      assertThat(points.get(points.create(new Point(7, 8)))).isEqualTo(new Point(7, 8));
    }
    assertThat(places.get(places.create(HOME))).isEqualTo(HOME);
    assertThat(places.heap().stats().liveBlocks()).isEqualTo(2);
  }

  @Test
  void createDestroyAndFieldsMakeNoGarbage() {
    Field.OfDouble x = places.doubleField("at.x");
    places.create(HOME);
    assertThat(
            Garbage.bytesOf(
                () -> {
                  for (int i = 0; i < 1000; i++) {
                    long place = places.create(HOME);
                    x.set(place, x.get(place) + i);
                    places.destroy(place);
                  }
                }))
        .isZero();
  }

  record Counter(int small, long large) {}

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void fieldsAddAndCompareAtomically(boolean byHandle) {
    try (Handles handles = Handles.create(HeapConfig.builder("counters").build())) {
      ObjectPool<Counter> counters =
          byHandle
              ? ObjectPool.in(Struct.of(Counter.class), handles)
              : ObjectPool.in(Struct.of(Counter.class), places.heap());
      long counter = counters.create(new Counter(0, 0));
      Field.OfInt small = counters.intField("small");
      Field.OfLong large = counters.longField("large");
      Concurrently.run(
          4,
          _ ->
              IntStream.range(0, 10_000)
                  .forEach(
                      _ -> large.getAndAdd(counter, 1 + small.getAndAdd(counter, 1) / 1_000_000)));
      assertThat(
              List.of(
                  small.compareAndSet(counter, 1, 2),
                  small.compareAndSet(counter, 40_000, 2),
                  large.compareAndSet(counter, 40_000, 3)))
          .containsExactly(false, true, true);
      assertThat(counters.get(counter)).isEqualTo(new Counter(2, 3));
    }
  }

  @Test
  void handlesRefuseAStaleReferenceAndOneOfAnotherType() {
    try (Handles handles = Handles.create(HeapConfig.builder("typed").build())) {
      ObjectPool<Point> points = ObjectPool.in(Struct.of(Point.class), handles);
      long stale = points.create(new Point(1, 2));
      points.destroy(stale);
      long point = points.create(new Point(3, 4));
      long counter = ObjectPool.in(Struct.of(Counter.class), handles).create(new Counter(1, 1));
      for (long wrong : new long[] {stale, counter, handles.malloc(16)}) {
        Stream.<Runnable>of(
                () -> points.get(wrong),
                () -> points.doubleField("x").get(wrong),
                () -> points.doubleField("x").set(wrong, 0),
                () -> points.destroy(wrong))
            .forEach(
                call -> assertThatThrownBy(call::run).isInstanceOf(InvalidBlockException.class));
      }
      assertThat(points.get(point)).isEqualTo(new Point(3, 4));
    }
  }
}
