<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>seckill</groupId>
    <artifactId>seckill-parent</artifactId>
    <version>0.3.0</version>
  </parent>
  <artifactId>seckill-spring-boot-starter</artifactId>
  <description>A Seckill bean, @Locked, health and metrics for Spring Boot 2.7 to 4</description>

  <dependencies>
    <dependency>
      <groupId>seckill</groupId>
      <artifactId>seckill</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>seckill</groupId>
      <artifactId>seckill-shedlock</artifactId>
      <version>${project.version}</version>
      <optional>true</optional>
    </dependency>
    <!-- The application's own Spring Boot decides which version it gets. -->
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-data-redis</artifactId>
      <version>${spring-boot.version}</version>
    </dependency>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-health</artifactId>
      <version>${spring-boot.version}</version>
      <scope>provided</scope>
    </dependency>
    <!-- HealthIndicator was here before Spring Boot 4. -->
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-actuator</artifactId>
      <version>${oldest-spring-boot.version}</version>
      <scope>provided</scope>
    </dependency>
    <!-- Health is annotated with it, and javac warns if it is missing. -->
    <dependency>
      <groupId>com.fasterxml.jackson.core</groupId>
      <artifactId>jackson-annotations</artifactId>
      <version>2.20</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>io.micrometer</groupId>
      <artifactId>micrometer-core</artifactId>
      <version>1.9.17</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>
</project>
