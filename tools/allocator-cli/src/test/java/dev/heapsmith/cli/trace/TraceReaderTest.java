package dev.heapsmith.cli.trace;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TraceReaderTest {
  private static final String REP = "20000\n2\n4\n1\na 0 10\na 1 0\nr 0 30\nf 1\n";
  private static final String MTRACE =
      "= Start\n@ ./a.out:[0x4005] + 0x10a0 0xa\n+ 0x10c0 0\n@ my prog:(f+1)[0x1] < 0x10a0\n@ my prog:(f+1)[0x1] > 0x2000 0x1e\n@ x - 0x10c0\n= End\n";
  private static final String EXPECTED = "a1:10 a2:0 r1:30 f2";

  private static Trace read(byte[] bytes) {
    return TraceReader.read("t", new ByteArrayInputStream(bytes), 1000);
  }

  private static Trace read(String text) {
    return read(text.getBytes(UTF_8));
  }

  private static String calls(Trace trace) {
    return IntStream.range(0, trace.operations())
        .mapToObj(
            i ->
                switch (trace.kind(i)) {
                  case Trace.FREE -> "f" + trace.slot(i);
                  case Trace.REALLOC -> "r" + trace.slot(i) + ":" + trace.size(i);
                  default -> "a" + trace.slot(i) + ":" + trace.size(i);
                })
        .collect(Collectors.joining(" "));
  }

  private static byte[] gzip(String text) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (OutputStream out = new GZIPOutputStream(bytes)) {
      out.write(text.getBytes(UTF_8));
    }
    return bytes.toByteArray();
  }

  @ParameterizedTest
  @ValueSource(strings = {REP, MTRACE})
  void aFileAsPeopleSaveItReadsLikeACleanOne(String clean) throws IOException {
    for (String text :
        List.of(
            clean,
            "\uFEFF" + clean,
            clean.replace("\n", " \r\n\r\n"),
            clean.replace(' ', '\t'),
            clean.strip())) {
      assertThat(calls(read(text))).isEqualTo(EXPECTED);
      assertThat(calls(read(gzip(text)))).isEqualTo(EXPECTED);
    }
  }

  @Test
  void theQuirksOfCourseTracesAreRead() {
    assertThat(calls(read("a 7 1\nf 7\na 7 2\nf -1\nr 9 3\n"))).isEqualTo("a1:1 f1 a1:2 f0 a2:3");
  }

  @Test
  void failedCallsEarlierBlocksAndHalfALineOfMtraceAreSkipped() {
    Trace trace = read("+ (nil) 0x10\n- 0x99\n+ 0x10 0x8\n! 0x10 0xffff\n@ x + 0x20 0x1");
    assertThat(calls(trace)).isEqualTo("a1:8");
    assertThat(List.of(trace.summary().skippedFrees(), trace.summary().skippedLines()))
        .containsExactly(1L, 1L);
  }

  /** What users have recorded must open in every later release. */
  @Test
  void versionOneIsReadWhereverAKilledProcessCutIt() {
    String header = "# heapsmith-trace 1\n";
    String whole = header + "a 0 100\na 1 200 64\nr 0 300\nf 1\n";
    assertThat(read(whole).largestAlignment()).isEqualTo(64);
    for (int end = header.length(); end <= whole.length(); end++) {
      String cut = whole.substring(0, end);
      assertThat(calls(read(cut)))
          .isEqualTo(calls(read(cut.substring(0, cut.lastIndexOf('\n') + 1))));
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "a 0 1;x 1 | t:2: unknown operation 'x'",
        "a 0 | t:1: expected a ID SIZE",
        "a 0 -5 | t:1: size '-5'",
        "a 0 1,000 | t:1: size '1,000'",
        "a 0 1;a 0 1 | t:2: id 0 is allocated while",
        "a 0 1;;f 1 | t:3: id 1 is freed while",
        "a 0 1 3 | t:1: alignment 3",
        "'# heapsmith-trace 2' | t:1: this is version '2'",
        "+ 0x1 12 | t:1: '12' is not a hex",
        "= Start;> 0x1 0x1 | t:2: the < and >",
        "a 0 9223372036854775807;a 1 1 | t:2: the live bytes pass"
      })
  void aMalformedLineGivesFileLineAndCause(String lines, String message) {
    assertThatThrownBy(() -> read(lines.replace(';', '\n') + "\n"))
        .isInstanceOf(TraceException.class)
        .hasMessageStartingWith(message);
  }

  @ParameterizedTest
  @CsvSource({"a,characters", "'\n',lines", "'r 0 1\n',operations"})
  void endlessInputIsRefused(String piece, String limit) {
    InputStream endless =
        new InputStream() {
          private long position;

          @Override
          public int read() {
            return piece.charAt((int) (position++ % piece.length()));
          }

          @Override
          public int read(byte[] bytes, int offset, int length) {
            bytes[offset] = (byte) read();
            return 1;
          }
        };
    assertThatThrownBy(() -> TraceReader.read("t", endless, 1000))
        .hasMessageMatching(".*passes the limit of \\d+ " + limit + ".*");
  }

  @Test
  void damagedFilesGiveATraceOrOurError() throws IOException {
    RandomGenerator random = new SplittableRandom(1);
    List<byte[]> samples = List.of(REP.getBytes(UTF_8), MTRACE.getBytes(UTF_8), gzip(REP));
    int refused = 0;
    for (int round = 0; round < 6000; round++) {
      byte[] sample = samples.get(round % samples.size());
      byte[] bytes = Arrays.copyOf(sample, sample.length - random.nextInt(4));
      for (int changes = random.nextInt(4); changes > 0; changes--) {
        bytes[random.nextInt(bytes.length)] =
            random.nextBoolean() ? sample[random.nextInt(sample.length)] : (byte) random.nextInt();
      }
      try {
        Trace trace = read(bytes);
        assertThat(trace.summary().peakLiveBytes())
            .isGreaterThanOrEqualTo(trace.summary().neverFreedBytes());
      } catch (TraceException e) {
        assertThat(e).hasMessageMatching("t:\\d+: [ -~]+");
        refused++;
      }
    }
    assertThat(refused).isBetween(1000, 5900);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "+ 0xa 0x1;< 0xa;+ 0xb 0x2;> 0xc 0x3;- 0xc                           | a1:1 a2:2 r1:3 f1",
        "+ 0xa 0x1;< 0xa;+ 0xa 0x2;> 0xc 0x3;- 0xa                           | a1:1 a2:2 r1:3 f2",
        "+ 0xa 0x1;+ 0xa 0x2;< 0xa;> 0xc 0x3;- 0xa                           | a1:1 a2:2 r1:3 f2",
        "+ 0xa 0x1;+ 0xb 0x2;@ f < 0xa;@ g < 0xb;@ g > 0xb 0x4;@ f > 0xd 0x3 | a1:1 a2:2 r2:4 r1:3"
      })
  void theLinesOfTwoThreadsMayCross(String lines, String expected) {
    assertThat(calls(read(lines.replace(';', '\n') + "\n"))).isEqualTo(expected);
  }

  @Test
  void reallocatingToZeroFreesInACourseTraceButNotInARecordedOne() {
    assertThat(calls(read("a 0 5\nr 0 0\na 0 7\n"))).isEqualTo("a1:5 f1 a1:7");
    assertThat(calls(read("a 0 5\nr 0 0\nf 0\n"))).isEqualTo("a1:5 f1 f0");
    assertThat(calls(read("# heapsmith-trace 1\na 0 5\nr 0 0\nf 0\n"))).isEqualTo("a1:5 r1:0 f1");
  }

  @Test
  void anotherFormatIsAnsweredWithThoseThatAreRead() throws IOException {
    byte[] zstd = {0x28, (byte) 0xB5, 0x2F, (byte) 0xFD, 4, 'X', 'y', 0, 1, '\n'};
    for (byte[] file : List.of(zstd, gzip("v 10400 3\nx /bin/ls\n"), new byte[100_000])) {
      assertThatThrownBy(() -> read(file))
          .hasMessageContainingAll(".rep", "mtrace", "gzip")
          .message()
          .doesNotContain("?");
    }
  }
}
