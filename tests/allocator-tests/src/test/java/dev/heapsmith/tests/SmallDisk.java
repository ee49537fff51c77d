package dev.heapsmith.tests;

import static org.assertj.core.api.Assumptions.assumeThat;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Runs a script on an empty file system that only its own processes see. */
final class SmallDisk {
  /** Each makes {@code disk} the place of a file system of 32 MiB. */
  static final String TMPFS = "mount -t tmpfs -o size=32m none disk";

  static final String EXT4 =
      "truncate -s 32m image && mkfs.ext4 -q -b 4096 -m 0 image && mount -o loop image disk";

  private static final String MOUNTED = "the disk is mounted";

  private SmallDisk() {}

  /**
   * Returns what a script prints, in which {@code "$@"} runs a class of these tests. It skips the
   * test if the system does not allow the mount.
   */
  static String run(Path folder, String mount, String script, Class<?> main) {
    assumeThat(System.getProperty("os.name")).isEqualTo("Linux");
    String inside =
        "cd \"$0\" && mkdir disk && { %s || exit 0; } && echo '%s' && %s"
            .formatted(mount, MOUNTED, script);
    List<String> command =
        new ArrayList<>(
            List.of(
                "sh",
                "-c",
                "unshare -m true || exit 0; PATH=$PATH:/usr/sbin exec unshare -m sh -c \"$@\"",
                "sh",
                inside,
                folder.toString()));
    command.addAll(Programs.java(List.of(Programs.NATIVE_ACCESS, "-XX:TieredStopAtLevel=1"), main));
    String output = Programs.run(command);
    assumeThat(output).as("skipped, as this build cannot mount a file system").contains(MOUNTED);
    return output;
  }
}
