package dev.heapsmith.cli;

import dev.heapsmith.spi.HeapProvider;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntSupplier;
import java.util.jar.JarFile;

/** The jars given with {@code --plugin}. */
final class Plugins implements AutoCloseable {
  private final URLClassLoader loader;

  Plugins(List<Path> jars) throws IOException {
    List<URL> urls = new ArrayList<>();
    boolean anyProvider = jars.isEmpty();
    for (Path jar : jars) {
      try (JarFile file = new JarFile(jar.toFile())) {
        anyProvider |=
            file.stream()
                .anyMatch(
                    entry -> entry.getName().startsWith("META-INF/services/dev.heapsmith.spi."));
      } catch (IOException e) {
        throw new IOException(
            "--plugin " + jar + (Files.exists(jar) ? " is not a jar" : " does not exist"), e);
      }
      urls.add(jar.toUri().toURL());
    }
    if (!anyProvider) {
      throw new IOException(
          "--plugin: no META-INF/services/" + HeapProvider.class.getName() + " in " + jars);
    }
    loader = new URLClassLoader(urls.toArray(URL[]::new), Plugins.class.getClassLoader());
  }

  int whileVisible(IntSupplier command) {
    ClassLoader before = Thread.currentThread().getContextClassLoader();
    Thread.currentThread().setContextClassLoader(loader);
    try {
      return command.getAsInt();
    } finally {
      Thread.currentThread().setContextClassLoader(before);
    }
  }

  @Override
  public void close() throws IOException {
    loader.close();
  }
}
