package dev.heapsmith.cli;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.cli.report.Text;
import dev.heapsmith.spi.HeapDecorator;
import dev.heapsmith.spi.HeapProvider;
import dev.heapsmith.spi.Option;
import java.net.URI;
import java.net.URL;
import java.nio.file.Path;
import java.util.List;
import picocli.CommandLine.Command;

@Command(
    name = "list",
    description = "Show the strategies found, with their jars, options and defaults.")
final class ListCommand extends Subcommand {
  @Override
  String output() {
    StringBuilder text = new StringBuilder();
    List<HeapProvider> providers = Heaps.providers();
    for (HeapProvider provider : providers) {
      boolean isDefault = provider == providers.getFirst() && provider.priority() > 0;
      text.append(
          section(
              provider.name()
                  + (isDefault ? " (default)" : "")
                  + ": "
                  + provider.description()
                  + " ["
                  + jarOf(provider)
                  + "]",
              provider.options()));
    }
    text.append(section("every heap:", HeapConfig.commonOptions()));
    for (HeapDecorator decorator : Heaps.decorators()) {
      text.append(
          section(
              decorator.name() + ", over any heap [" + jarOf(decorator) + "]",
              decorator.options()));
    }
    return text.toString().stripTrailing() + "\n";
  }

  private static String section(String heading, List<Option<?>> options) {
    return Text.printable(heading)
        + "\n"
        + Text.table(
            options.stream()
                .map(
                    option ->
                        List.of(
                            option.key()
                                + option
                                    .defaultValue()
                                    .map(value -> "=" + value)
                                    .orElse(" (required)"),
                            option.description()))
                .toList())
        + "\n";
  }

  private static String jarOf(Object plugin) {
    URL location = plugin.getClass().getProtectionDomain().getCodeSource().getLocation();
    return String.valueOf(Path.of(URI.create(location.toString())).getFileName());
  }
}
