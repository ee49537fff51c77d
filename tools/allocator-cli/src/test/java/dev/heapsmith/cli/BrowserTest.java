package dev.heapsmith.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.common.base.Splitter;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BrowserTest {
  /** Runs in the page: what a reader would see, and whether a name became markup. */
  private static final String PROBE =
      """
      <script>
      const drawn = selector => [...document.querySelectorAll(selector)]
          .filter(shape => shape.getBoundingClientRect().width > 100).length;
      document.title = [document.querySelector('h1').textContent.split('/').pop(),
          document.images.length, drawn('.timeline .live'), drawn('.histogram'), drawn('.map'),
          document.documentElement.scrollWidth <= innerWidth].join('|');
      </script>
      """;

  @Test
  void theReportIsDrawnAndNamesStayText(@TempDir Path folder) throws Exception {
    Optional<Path> chromium =
        Splitter.on(File.pathSeparator)
            .splitToStream(System.getenv("PATH"))
            .flatMap(
                directory ->
                    Stream.of("chromium", "chromium-browser", "google-chrome")
                        .map(name -> Path.of(directory, name)))
            .filter(Files::isExecutable)
            .findFirst();
    assumeTrue(chromium.isPresent(), "Chromium is not installed");
    Path trace = Files.copy(Run.trace("sqlite-small.mtrace"), folder.resolve("<img src=x>"));
    Path page = folder.resolve("report.html");
    assertThat(
            Run.of("compare", trace, "--heap", "slab", "--heap", "tlsf", "--html", page).status())
        .isZero();
    String html = Files.readString(page);
    assertThat(html).doesNotContain("<script", "<link", "https:");
    Files.writeString(
        page, html.replace("default-src 'none'", "script-src 'unsafe-inline'") + PROBE);

    List<String> command =
        new ArrayList<>(
            List.of(
                chromium.orElseThrow().toString(),
                "--headless",
                "--disable-gpu",
                "--disable-quic",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
                "--user-data-dir=" + folder.resolve("profile"),
                "--dump-dom",
                page.toUri().toString()));
    if (System.getProperty("user.name").equals("root")) {
      command.add("--no-sandbox"); // Chromium has no sandbox for root.
    }
    Process browser =
        new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.DISCARD).start();
    try {
      assertThat(new String(browser.getInputStream().readAllBytes(), UTF_8))
          .contains("<title>&lt;img src=x&gt;|0|2|1|2|true</title>");
    } finally {
      browser.destroy();
      browser.waitFor();
    }
  }
}
