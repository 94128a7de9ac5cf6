CREATE TABLE IF NOT EXISTS orders (
  sale      text   NOT NULL,
  id        text   NOT NULL,
  buyer     text   NOT NULL,
  quantity  bigint NOT NULL,
  state     text   NOT NULL,
  -- The id of the stream entry that this row reflects.
  entry_ms  bigint NOT NULL,
  entry_seq bigint NOT NULL,
  PRIMARY KEY (sale, id)
);
