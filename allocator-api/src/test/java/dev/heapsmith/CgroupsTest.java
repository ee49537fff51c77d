package dev.heapsmith;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CgroupsTest {
  @TempDir Path root;

  private void write(String name, String text) throws IOException {
    Files.createDirectories(root.resolve(name).getParent());
    Files.writeString(root.resolve(name), text + "\n");
  }

  @Test
  void aLimitOnAGroupAboveCountsInEitherVersion() throws IOException {
    assertThat(Cgroups.memoryLimit(root)).isEqualTo(Long.MAX_VALUE);

    write("proc/self/cgroup", "0::/slice/service");
    write("sys/fs/cgroup/slice/service/memory.max", "max");
    write("sys/fs/cgroup/slice/memory.max", "3000");
    write("sys/fs/cgroup/other/memory.max", "1");
    assertThat(Cgroups.memoryLimit(root)).isEqualTo(3000);

    write("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/pod/container\n0::/");
    write("sys/fs/cgroup/memory/pod/container/memory.limit_in_bytes", "5000");
    write("sys/fs/cgroup/memory/pod/memory.limit_in_bytes", "2000");
    assertThat(Cgroups.memoryLimit(root)).isEqualTo(2000);
  }
}
