package dev.heapsmith.cli;

import dev.heapsmith.HeapConfigException;
import dev.heapsmith.cli.report.Text;
import dev.heapsmith.cli.trace.TraceException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import picocli.CommandLine;
import picocli.CommandLine.Command;

/** The entry point. Bad input ends with one line on standard error, and exit status 2. */
@Command(
    name = "heapsmith",
    mixinStandardHelpOptions = true,
    versionProvider = Main.Version.class,
    scope = CommandLine.ScopeType.INHERIT,
    description = "Finds the best heap for an allocation trace.",
    subcommands = {ListCommand.class, InspectCommand.class, CompareCommand.class})
public final class Main {
  private static final int BAD_INPUT = 2;

  @CommandLine.Option(
      names = "--plugin",
      paramLabel = "JAR",
      scope = CommandLine.ScopeType.INHERIT,
      description = "Add the strategies in a jar. May be repeated.")
  void addPlugins(List<Path> jars) {
    plugins.addAll(jars);
  }

  private final Set<Path> plugins = new LinkedHashSet<>();

  private Main() {}

  public static void main(String[] args) {
    CommandLine line = commandLine();
    int status = line.execute(args);
    System.exit(
        System.out.checkError()
            ? complain(new IOException("cannot write to the standard output"), line)
            : status);
  }

  static CommandLine commandLine() {
    Main main = new Main();
    CommandLine line =
        new CommandLine(main).setCaseInsensitiveEnumValuesAllowed(true).setExpandAtFiles(false);
    line.getCommandSpec()
        .usageMessage()
        .footer("In a checkout, ./heapsmith also has the commands example and bench.");
    return line.setExecutionStrategy(
            parsed -> {
              try (Plugins loaded = new Plugins(main.plugins())) {
                return loaded.whileVisible(() -> new CommandLine.RunLast().execute(parsed));
              } catch (IOException | HeapConfigException e) {
                return complain(e, line);
              }
            })
        .setExecutionExceptionHandler(
            (e, command, parsed) -> {
              if (e instanceof TraceException
                  || e instanceof HeapConfigException
                  || e instanceof IOException) {
                return complain(e, line);
              }
              throw e;
            });
  }

  List<Path> plugins() {
    return List.copyOf(plugins);
  }

  private static int complain(Exception e, CommandLine line) {
    line.getErr().println("heapsmith: " + Text.printable(String.valueOf(e.getMessage())));
    return BAD_INPUT;
  }

  static final class Version implements CommandLine.IVersionProvider {
    @Override
    public String[] getVersion() {
      return new String[] {"heapsmith " + Main.class.getPackage().getImplementationVersion()};
    }
  }
}
