package dev.heapsmith.tests;

import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;

/** Runs code under another context class loader. */
final class ContextLoader {
  private ContextLoader() {}

  /** Runs code that also sees the files of a folder. */
  static void with(Path folder, Runnable code) throws IOException {
    try (URLClassLoader child =
        new URLClassLoader(
            new URL[] {folder.toUri().toURL()}, ContextLoader.class.getClassLoader())) {
      with(child, code);
    }
  }

  static void with(ClassLoader loader, Runnable code) {
    ClassLoader before = Thread.currentThread().getContextClassLoader();
    Thread.currentThread().setContextClassLoader(loader);
    try {
      code.run();
    } finally {
      Thread.currentThread().setContextClassLoader(before);
    }
  }
}
