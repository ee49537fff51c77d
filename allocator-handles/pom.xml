<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.heapsmith</groupId>
    <artifactId>heapsmith-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>allocator-handles</artifactId>
  <description>Blocks by handle: safe to race, pinned, and compacted</description>

  <dependencies>
    <dependency>
      <groupId>dev.heapsmith</groupId>
      <artifactId>allocator-core</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>com.google.guava</groupId>
      <artifactId>guava</artifactId>
    </dependency>
  </dependencies>
</project>
