<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <groupId>dev.heapsmith</groupId>
  <artifactId>heapsmith-parent</artifactId>
  <version>0.1.0</version>
  <packaging>pom</packaging>

  <name>${project.artifactId}</name>
  <description>malloc and free for Java: off-heap heaps on java.lang.foreign</description>
  <licenses>
    <license>
      <name>Apache-2.0</name>
      <url>https://www.apache.org/licenses/LICENSE-2.0</url>
    </license>
  </licenses>

  <modules>
    <module>allocator-bom</module>
    <module>allocator-api</module>
    <module>allocator-core</module>
    <module>allocator-tlsf</module>
    <module>allocator-handles</module>
    <module>allocator-pool</module>
    <module>allocator-slab</module>
    <module>allocator-debug</module>
    <module>allocator-testkit</module>
    <module>allocator-cache</module>
    <module>tests/allocator-tests</module>
    <module>tests/allocator-races</module>
    <module>tools/allocator-cli</module>
    <module>integrations/allocator-netty</module>
    <module>integrations/allocator-arrow</module>
    <module>integrations/allocator-arrow-default</module>
    <module>integrations/allocator-micrometer</module>
    <module>integrations/allocator-spark</module>
    <module>integrations/allocator-spring</module>
    <module>examples/spark</module>
    <module>examples/spring</module>
    <module>examples/buddy</module>
    <module>examples/programs</module>
    <module>tests/manual</module>
    <module>tools/allocator-bench</module>
  </modules>

  <properties>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <maven.compiler.release>25</maven.compiler.release>
    <maven.compiler.failOnWarning>true</maven.compiler.failOnWarning>
    <arrow.version>19.0.0</arrow.version>
    <netty.version>4.2.21.Final</netty.version>
    <spark.version>4.2.1</spark.version>
    <spark.jvm.options>--add-opens=java.base/java.nio=ALL-UNNAMED --add-opens=java.base/sun.nio.ch=ALL-UNNAMED --add-opens=java.base/java.lang.invoke=ALL-UNNAMED --add-opens=java.base/java.util=ALL-UNNAMED --sun-misc-unsafe-memory-access=allow</spark.jvm.options>
    <spring-boot.version>4.0.4</spring-boot.version>
    <jmh.version>1.37</jmh.version>
    <!-- What a module adds to the command line of its tests. Where those run too briefly to gain
         from the optimising compiler, TieredStopAtLevel=1 saves its time. -->
    <test.jvm.options />
    <!-- The formatter's mode. CONTRIBUTING.md says how to make it rewrite the files. -->
    <format>--dry-run --set-exit-if-changed</format>
    <formatter.java>${java.home}/bin/java</formatter.java>
    <!-- ReferenceEquality: threads, pages, caches and sources are compared by identity throughout. -->
    <errorprone>-Xplugin:ErrorProne -XepExcludedPaths:.*/target/.* -Xep:ReferenceEquality:OFF</errorprone>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>org.junit</groupId>
        <artifactId>junit-bom</artifactId>
        <version>5.14.1</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
      <dependency>
        <groupId>io.netty</groupId>
        <artifactId>netty-bom</artifactId>
        <version>${netty.version}</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
      <dependency>
        <groupId>com.google.guava</groupId>
        <artifactId>guava</artifactId>
        <version>33.5.0-jre</version>
      </dependency>
      <dependency>
        <groupId>org.slf4j</groupId>
        <artifactId>slf4j-api</artifactId>
        <version>2.0.17</version>
      </dependency>
      <dependency>
        <groupId>ch.qos.logback</groupId>
        <artifactId>logback-classic</artifactId>
        <version>1.5.21</version>
      </dependency>
      <dependency>
        <groupId>info.picocli</groupId>
        <artifactId>picocli</artifactId>
        <version>4.7.7</version>
      </dependency>
      <dependency>
        <groupId>com.google.code.gson</groupId>
        <artifactId>gson</artifactId>
        <version>2.13.2</version>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>org.jspecify</groupId>
      <artifactId>jspecify</artifactId>
      <version>1.0.0</version>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.assertj</groupId>
      <artifactId>assertj-core</artifactId>
      <version>3.27.6</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>ch.qos.logback</groupId>
      <artifactId>logback-classic</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <pluginManagement>
      <plugins>
        <plugin>
          <artifactId>maven-clean-plugin</artifactId>
          <version>3.5.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-resources-plugin</artifactId>
          <version>3.3.1</version>
        </plugin>
        <plugin>
          <!-- Later versions pass a module through the jar tool of the JDK that runs Maven, which
               may be 17 and then cannot read it. -->
          <artifactId>maven-jar-plugin</artifactId>
          <version>3.1.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-install-plugin</artifactId>
          <version>3.1.4</version>
        </plugin>
        <plugin>
          <artifactId>maven-dependency-plugin</artifactId>
          <version>3.8.1</version>
        </plugin>
        <plugin>
          <artifactId>maven-compiler-plugin</artifactId>
          <version>3.14.1</version>
          <configuration>
            <compilerArgs>
              <!-- path: a module of tests alone. exports: users need not have the nullness annotations. module: exports to a sibling
                   that is built later. requires-*: Micrometer. classfile: dependencies' annotations. -->
              <arg>-Xlint:all,-processing,-path,-exports,-module,-requires-automatic,-requires-transitive-automatic,-classfile</arg>
              <!-- A concatenation that the JVM first links on a nearly full stack fails at every later call. -->
              <arg>-XDstringConcat=inline</arg>
            </compilerArgs>
          </configuration>
          <executions>
            <execution>
              <id>default-testCompile</id>
              <configuration>
                <useModulePath>false</useModulePath>
              </configuration>
            </execution>
          </executions>
        </plugin>
        <plugin>
          <artifactId>maven-surefire-plugin</artifactId>
          <version>3.5.4</version>
          <configuration>
            <useModulePath>false</useModulePath>
            <argLine>-Xmx2g -XX:+EnableDynamicAgentLoading --enable-native-access=ALL-UNNAMED ${test.jvm.options}</argLine>
            <additionalClasspathElements>
              <element>${maven.multiModuleProjectDirectory}/tests/config</element>
            </additionalClasspathElements>
            <systemPropertyVariables>
              <repository>${maven.multiModuleProjectDirectory}</repository>
              <version>${project.version}</version>
              <maven.home>${maven.home}</maven.home>
            </systemPropertyVariables>
          </configuration>
          <executions>
            <!-- Tests that need the jars. -->
            <execution>
              <id>packaged</id>
              <phase>integration-test</phase>
              <goals>
                <goal>test</goal>
              </goals>
              <configuration>
                <includes>
                  <include>**/*IT.java</include>
                </includes>
              </configuration>
            </execution>
          </executions>
        </plugin>
        <!-- A module that declares this plugin gets target/NAME.jar, which runs by itself. -->
        <plugin>
          <artifactId>maven-shade-plugin</artifactId>
          <version>3.6.1</version>
          <executions>
            <execution>
              <goals>
                <goal>shade</goal>
              </goals>
              <configuration>
                <outputFile>${project.build.directory}/${runnable.name}.jar</outputFile>
                <createDependencyReducedPom>false</createDependencyReducedPom>
                <filters>
                  <filter>
                    <artifact>*:*</artifact>
                    <excludes>
                      <exclude>**/module-info.class</exclude>
                      <exclude>META-INF/MANIFEST.MF</exclude>
                    </excludes>
                  </filter>
                </filters>
                <transformers>
                  <transformer implementation="org.apache.maven.plugins.shade.resource.ServicesResourceTransformer" />
                  <transformer implementation="org.apache.maven.plugins.shade.resource.ManifestResourceTransformer">
                    <mainClass>${runnable.main}</mainClass>
                    <manifestEntries>
                      <Enable-Native-Access>ALL-UNNAMED</Enable-Native-Access>
                      <Implementation-Version>${project.version}</Implementation-Version>
                    </manifestEntries>
                  </transformer>
                </transformers>
              </configuration>
            </execution>
          </executions>
        </plugin>
      </plugins>
    </pluginManagement>
    <plugins>
      <plugin>
        <artifactId>maven-toolchains-plugin</artifactId>
        <version>3.3.0</version>
        <executions>
          <execution>
            <!-- Maven prints the id in the line that says no toolchain matches. -->
            <id>JDK 25 or later is needed: install one, or set JAVA25_HOME to it</id>
            <goals>
              <goal>select-jdk-toolchain</goal>
            </goals>
            <configuration>
              <version>[25,)</version>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <!-- On unless -Dquick is given, as ./heapsmith does to start sooner. -->
    <profile>
      <id>lint</id>
      <activation>
        <property>
          <name>!quick</name>
        </property>
      </activation>
      <build>
        <pluginManagement>
          <plugins>
            <plugin>
              <artifactId>maven-compiler-plugin</artifactId>
              <configuration>
                <annotationProcessorPaths combine.children="append">
                  <path>
                    <groupId>com.google.errorprone</groupId>
                    <artifactId>error_prone_core</artifactId>
                    <version>2.50.0</version>
                  </path>
                  <path>
                    <groupId>com.uber.nullaway</groupId>
                    <artifactId>nullaway</artifactId>
                    <version>0.13.8</version>
                  </path>
                </annotationProcessorPaths>
                <compilerArgs combine.children="append">
                  <arg>-XDcompilePolicy=simple</arg>
                  <arg>--should-stop=ifError=FLOW</arg>
                </compilerArgs>
              </configuration>
              <executions>
                <execution>
                  <id>default-compile</id>
                  <configuration>
                    <compilerArgs combine.children="append">
                      <arg>${errorprone} -Xep:NullAway:ERROR -XepOpt:NullAway:AnnotatedPackages=dev.heapsmith,com.example</arg>
                    </compilerArgs>
                  </configuration>
                </execution>
                <execution>
                  <id>default-testCompile</id>
                  <configuration>
                    <compilerArgs combine.children="append">
                      <arg>${errorprone} -Xep:NullAway:OFF -XepOpt:NullAway:AnnotatedPackages=dev.heapsmith,com.example</arg>
                    </compilerArgs>
                  </configuration>
                </execution>
              </executions>
            </plugin>
          </plugins>
        </pluginManagement>
        <plugins>
          <plugin>
            <artifactId>maven-antrun-plugin</artifactId>
            <version>3.2.0</version>
            <inherited>false</inherited>
            <dependencies>
              <dependency>
                <groupId>com.google.googlejavaformat</groupId>
                <artifactId>google-java-format</artifactId>
                <version>1.33.0</version>
                <classifier>all-deps</classifier>
              </dependency>
            </dependencies>
            <executions>
              <execution>
                <id>list-sources</id>
                <phase>initialize</phase>
                <goals>
                  <goal>run</goal>
                </goals>
                <configuration>
                  <target>
                    <copy tofile="target/formatter.jar">
                      <restrict>
                        <path refid="maven.plugin.classpath" />
                        <name name="*google-java-format*" />
                      </restrict>
                    </copy>
                    <pathconvert property="sources" pathsep="${line.separator}">
                      <fileset dir="." includes="**/src/*/java/**/*.java" excludes="**/target/**" />
                      <map from="${basedir}${file.separator}" to="" />
                    </pathconvert>
                    <echo file="target/sources.txt" message="${sources}" />
                  </target>
                </configuration>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <groupId>org.codehaus.mojo</groupId>
            <artifactId>exec-maven-plugin</artifactId>
            <version>3.6.2</version>
            <inherited>false</inherited>
            <executions>
              <execution>
                <id>format</id>
                <phase>process-sources</phase>
                <goals>
                  <goal>exec</goal>
                </goals>
                <configuration>
                  <executable>${formatter.java}</executable>
                  <commandlineArgs>-XX:TieredStopAtLevel=1 -jar target/formatter.jar --skip-reflowing-long-strings ${format} @target/sources.txt</commandlineArgs>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
    <!-- A Maven on JDK 25 compiles in its own JVM, with the options of .mvn/jvm.config. An older one
         starts the toolchain's javac for each module, which takes almost twice as long. -->
    <profile>
      <id>older-maven-jdk</id>
      <activation>
        <jdk>(,25)</jdk>
      </activation>
      <properties>
        <!-- A bare name is looked up in the toolchain. -->
        <formatter.java>java</formatter.java>
      </properties>
      <build>
        <pluginManagement>
          <plugins>
            <plugin>
              <artifactId>maven-compiler-plugin</artifactId>
              <configuration>
                <fork>true</fork>
                <compilerArgs combine.children="append">
                  <arg>-J-XX:TieredStopAtLevel=1</arg>
                  <arg>-J-XX:+UseSerialGC</arg>
                  <arg>-J--add-exports=jdk.compiler/com.sun.tools.javac.api=ALL-UNNAMED</arg>
                  <arg>-J--add-exports=jdk.compiler/com.sun.tools.javac.file=ALL-UNNAMED</arg>
                  <arg>-J--add-exports=jdk.compiler/com.sun.tools.javac.main=ALL-UNNAMED</arg>
                  <arg>-J--add-exports=jdk.compiler/com.sun.tools.javac.model=ALL-UNNAMED</arg>
                  <arg>-J--add-exports=jdk.compiler/com.sun.tools.javac.parser=ALL-UNNAMED</arg>
                  <arg>-J--add-exports=jdk.compiler/com.sun.tools.javac.processing=ALL-UNNAMED</arg>
                  <arg>-J--add-exports=jdk.compiler/com.sun.tools.javac.tree=ALL-UNNAMED</arg>
                  <arg>-J--add-exports=jdk.compiler/com.sun.tools.javac.util=ALL-UNNAMED</arg>
                  <arg>-J--add-opens=jdk.compiler/com.sun.tools.javac.code=ALL-UNNAMED</arg>
                  <arg>-J--add-opens=jdk.compiler/com.sun.tools.javac.comp=ALL-UNNAMED</arg>
                </compilerArgs>
              </configuration>
            </plugin>
          </plugins>
        </pluginManagement>
      </build>
    </profile>
    <!-- Apart from the rest, so that classes which skipped the linter never pass for checked ones. -->
    <profile>
      <id>quick</id>
      <activation>
        <property>
          <name>quick</name>
        </property>
      </activation>
      <properties>
        <maven.test.skip>true</maven.test.skip>
      </properties>
      <build>
        <directory>${project.basedir}/target/quick</directory>
      </build>
    </profile>
    <profile>
      <id>sources-and-javadoc</id>
      <activation>
        <property>
          <name>!quick</name>
        </property>
      </activation>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-source-plugin</artifactId>
            <version>3.3.1</version>
            <executions>
              <execution>
                <phase>verify</phase>
                <goals>
                  <goal>jar-no-fork</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <artifactId>maven-javadoc-plugin</artifactId>
            <version>3.12.0</version>
            <configuration>
              <!-- In module mode, Maven on Java 17 would have to read a class file of 25. -->
              <legacyMode>true</legacyMode>
              <doclint>all,-missing</doclint>
              <quiet>true</quiet>
              <detectOfflineLinks>false</detectOfflineLinks>
              <additionalOptions>--no-fonts</additionalOptions>
              <additionalJOptions>
                <option>-J-XX:TieredStopAtLevel=1</option>
                <option>-J-XX:+UseSerialGC</option>
              </additionalJOptions>
              <tags>
                <tag>
                  <name>implSpec</name>
                  <head>Implementation Requirements:</head>
                </tag>
              </tags>
            </configuration>
            <executions>
              <execution>
                <phase>verify</phase>
                <goals>
                  <goal>jar</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
