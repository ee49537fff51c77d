<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.heapsmith</groupId>
    <artifactId>heapsmith-parent</artifactId>
    <version>0.1.0</version>
    <relativePath>../pom.xml</relativePath>
  </parent>

  <artifactId>allocator-pool</artifactId>
  <description>The pool heap, and typed objects</description>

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
    <dependency>
      <groupId>dev.heapsmith</groupId>
      <artifactId>allocator-testkit</artifactId>
      <version>${project.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>dev.heapsmith</groupId>
      <artifactId>allocator-handles</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>
</project>
