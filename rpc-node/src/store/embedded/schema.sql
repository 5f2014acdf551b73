-- A session's rows lie together, under a key that is its slot and then a number. So a damaged page costs one session,
-- or the few small ones that share it.

-- Each of the first two indexes is also a spare copy of what it finds.
CREATE TABLE sessions (
  slot INTEGER PRIMARY KEY,
  -- Both are null while the slot's rows are being imported or erased.
  id INTEGER,
  code INTEGER,
  -- When the sweep should look at it. An append leaves this early, to save a write.
  review_ms INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX sessions_by_id ON sessions (id);
CREATE UNIQUE INDEX sessions_by_code ON sessions (code);
CREATE INDEX sessions_by_review ON sessions (review_ms);

-- The last entry is the session's tail, and says when it expires.
CREATE TABLE entries (
  place INTEGER PRIMARY KEY,
  nonce INTEGER NOT NULL,
  written_ms INTEGER NOT NULL,
  ttl_ms INTEGER NOT NULL,
  head_checksum INTEGER NOT NULL,
  checksum INTEGER NOT NULL,
  body BLOB NOT NULL
) STRICT;

-- The snapshot in force is the last whose final chunk is here.
CREATE TABLE chunks (
  place INTEGER PRIMARY KEY,
  sequence INTEGER NOT NULL,
  nonce INTEGER NOT NULL,
  -- In the final chunk, how many there are; 0 in the others.
  total INTEGER NOT NULL,
  checksum INTEGER NOT NULL,
  body BLOB NOT NULL
) STRICT;

CREATE TABLE verdicts (place INTEGER PRIMARY KEY, verdict INTEGER NOT NULL) STRICT;

-- Claiming a job only moves its due time to the end of its lease. A dead letter is due when it expires.
CREATE TABLE jobs (
  queue TEXT NOT NULL,
  id TEXT NOT NULL,
  session INTEGER NOT NULL,
  dead INTEGER NOT NULL,
  due_ms INTEGER NOT NULL,
  created_ms INTEGER NOT NULL,
  checksum INTEGER NOT NULL,
  body BLOB NOT NULL
) STRICT;
CREATE UNIQUE INDEX jobs_by_id ON jobs (session, queue, id);
CREATE INDEX jobs_by_due_time ON jobs (dead, queue, due_ms);
CREATE INDEX jobs_by_age ON jobs (dead, queue, created_ms);

-- Counting a queue for each new job would read all of it.
CREATE TABLE queue_sizes (queue TEXT, dead INTEGER, jobs INTEGER NOT NULL, PRIMARY KEY (queue, dead)) STRICT, WITHOUT ROWID;
CREATE TRIGGER job_added AFTER INSERT ON jobs BEGIN
  INSERT INTO queue_sizes VALUES (new.queue, new.dead, 1) ON CONFLICT DO UPDATE SET jobs = jobs + 1;
END;
CREATE TRIGGER job_removed AFTER DELETE ON jobs BEGIN
  UPDATE queue_sizes SET jobs = jobs - 1 WHERE queue = old.queue AND dead = old.dead;
END;
