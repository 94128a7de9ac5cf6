package seckill.bench;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;

/** Sales in the PostgreSQL that the environment names, with a connection for each thread. */
final class Database implements AutoCloseable {
  private static final String TABLES =
      """
      CREATE TABLE sales (id text PRIMARY KEY, stock bigint NOT NULL);
      CREATE TABLE orders (
        sale text, id text, buyer text NOT NULL, made timestamptz DEFAULT now(),
        PRIMARY KEY (sale, id), UNIQUE (sale, buyer))
      """;

  /** One statement, so that the sale's row is never locked during a round trip. */
  private static final String BUY =
      """
      WITH taken AS (UPDATE sales SET stock = stock - 1 WHERE id = ? AND stock > 0 RETURNING id)
      INSERT INTO orders (sale, id, buyer) SELECT id, ?, ? FROM taken
      """;

  private final Crowd crowd;
  private final List<Connection> connections = new ArrayList<>();

  Database(Crowd crowd) throws SQLException {
    this.crowd = crowd;
    String url = "jdbc:postgresql://127.0.0.1:" + System.getenv("PGPORT") + "/postgres";
    for (int i = 0; i < Crowd.THREADS; i++) {
      connections.add(
          DriverManager.getConnection(url, System.getenv("PGUSER"), System.getenv("PGPASSWORD")));
    }
    try (Statement statement = connections.get(0).createStatement()) {
      statement.execute(TABLES);
    }
  }

  Sale.Way open(String sale, long stock) {
    run(0, "INSERT INTO sales VALUES (?, ?)", sale, stock);
    return new Sale.Way(
        sale,
        stock,
        (jedis, id) -> run(crowd.placeOf(jedis), BUY, sale, id, id) == 1,
        () -> run(0, "SELECT count(*) FROM orders WHERE sale = ?", sale));
  }

  /** Gives a query's one number, or else how many rows were changed. */
  private long run(int place, String sql, Object... values) {
    // The driver keeps each statement prepared on the server.
    try (PreparedStatement statement = connections.get(place).prepareStatement(sql)) {
      for (int i = 0; i < values.length; i++) {
        statement.setObject(i + 1, values[i]);
      }
      if (!statement.execute()) {
        return statement.getUpdateCount();
      }
      ResultSet rows = statement.getResultSet();
      rows.next();
      return rows.getLong(1);
    } catch (SQLException e) {
      throw new IllegalStateException(sql, e);
    }
  }

  @Override
  public void close() throws SQLException {
    for (Connection connection : connections) {
      connection.close();
    }
  }
}
