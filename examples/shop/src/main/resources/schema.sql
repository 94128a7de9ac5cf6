-- A row has all that SECKILL.IMPORT needs to put its order back into a sale.
CREATE TABLE IF NOT EXISTS orders (
  sale        text   NOT NULL,
  id          text   NOT NULL,
  buyer       text   NOT NULL,
  quantity    bigint NOT NULL,
  state       text   NOT NULL,
  -- When the hold ends, in Unix milliseconds, while the order is held.
  deadline_ms bigint,
  -- The quantity that was first asked for.
  ordered     bigint,
  data        text,
  -- The id of the stream entry that this row reflects.
  entry_ms    bigint NOT NULL,
  entry_seq   bigint NOT NULL,
  PRIMARY KEY (sale, id)
);
