-- One payer's spending of one token. `spent` is kept equal to the sum of its payments that are not
-- released and count after `since_ms`, so a budget check never adds up a whole day of rows.
CREATE TABLE purse (
    id       INTEGER PRIMARY KEY,
    network  TEXT    NOT NULL,
    payer    TEXT    NOT NULL,
    asset    TEXT    NOT NULL,
    since_ms INTEGER NOT NULL,
    spent    INTEGER NOT NULL CHECK (spent >= 0),
    UNIQUE (network, payer, asset)
) STRICT;

-- One authorization, written before it is signed. Rows are never deleted.
CREATE TABLE payment (
    id           INTEGER PRIMARY KEY,
    purse        INTEGER NOT NULL REFERENCES purse,
    purchase     BLOB    NOT NULL, -- what repeats have in common: the idempotency key, else the request
    request      BLOB    NOT NULL, -- digest of the method, URL and body
    method       TEXT    NOT NULL,
    url          TEXT    NOT NULL,
    pay_to       TEXT    NOT NULL,
    amount       INTEGER NOT NULL CHECK (amount > 0),
    credentials  TEXT    NOT NULL,
    nonce        INTEGER NOT NULL,
    first_ledger INTEGER NOT NULL, -- the latest ledger at signing
    last_ledger  INTEGER NOT NULL, -- the last one in which it can land
    created_ms   INTEGER NOT NULL,
    spent_ms     INTEGER NOT NULL, -- the latest that it can have landed; it counts for a day from then
    state        TEXT    NOT NULL CHECK (state IN ('open', 'moved', 'released', 'untraceable')),
    decided_ms   INTEGER,
    tx_hash      TEXT,
    tracing      INTEGER NOT NULL, -- 1 while the ledger may still tell us something
    delivery     TEXT    NOT NULL CHECK (delivery IN ('none', 'answered', 'handed-over')),
    alias        BLOB              -- digest of the caller's own name for the call, if it gave one
) STRICT;

CREATE INDEX payment_by_purchase ON payment (purchase);
CREATE INDEX payment_by_alias ON payment (alias) WHERE alias IS NOT NULL;
CREATE INDEX payment_by_time ON payment (purse, spent_ms);
CREATE INDEX payment_in_doubt ON payment (purse) WHERE tracing OR state = 'untraceable';

CREATE TRIGGER payment_added AFTER INSERT ON payment BEGIN
    UPDATE purse SET spent = spent + NEW.amount * (NEW.state <> 'released' AND NEW.spent_ms > since_ms)
    WHERE id = NEW.purse;
END;

CREATE TRIGGER payment_decided AFTER UPDATE OF state, spent_ms ON payment BEGIN
    UPDATE purse SET spent = spent
        - OLD.amount * (OLD.state <> 'released' AND OLD.spent_ms > since_ms)
        + NEW.amount * (NEW.state <> 'released' AND NEW.spent_ms > since_ms)
    WHERE id = NEW.purse;
END;

-- What it takes to present a payment again. Removed once the seller delivers or the payment lapses.
CREATE TABLE presentation (
    payment  INTEGER PRIMARY KEY REFERENCES payment,
    url      TEXT    NOT NULL, -- where the challenge came from, after redirects
    method   TEXT    NOT NULL,
    headers  INTEGER NOT NULL, -- 1 where the payment travels in HTTP headers
    payload  TEXT    NOT NULL, -- the x402 PaymentPayload; its transaction is empty until signed
    refusals INTEGER NOT NULL DEFAULT 0,
    code     TEXT,             -- the last refusal, for calls that waited on it
    reason   TEXT,
    status   INTEGER
) STRICT;

-- What the seller delivered, within a limit of size and age.
CREATE TABLE answer (
    payment      INTEGER PRIMARY KEY REFERENCES payment,
    received_ms  INTEGER NOT NULL,
    status       INTEGER NOT NULL,
    content_type TEXT,
    extensions   TEXT,
    body         BLOB    NOT NULL
) STRICT;

CREATE TABLE answer_total (bytes INTEGER NOT NULL) STRICT;
INSERT INTO answer_total VALUES (0);

CREATE TRIGGER answer_added AFTER INSERT ON answer BEGIN
    UPDATE answer_total SET bytes = bytes + length(NEW.body);
END;

CREATE TRIGGER answer_removed AFTER DELETE ON answer BEGIN
    UPDATE answer_total SET bytes = bytes - length(OLD.body);
END;
