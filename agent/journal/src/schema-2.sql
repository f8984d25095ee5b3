-- From format 1 to format 2. Every table is built anew, so a process of the earlier release that
-- is still running fails in its next write instead of making a wrong one.

DROP TRIGGER payment_added;
DROP TRIGGER payment_decided;
DROP TRIGGER answer_added;
DROP TRIGGER answer_removed;
DROP INDEX payment_by_alias;
DROP INDEX payment_by_time;
ALTER TABLE payment RENAME TO payment_1;
ALTER TABLE answer RENAME TO answer_1;

-- One row. Ids go on after `id_floor`, the last one of the journal that this one replaced.
CREATE TABLE journal (id_floor INTEGER NOT NULL, answer_bytes INTEGER NOT NULL) STRICT;
INSERT INTO journal SELECT 0, bytes FROM answer_total;

-- One payer's spending of one token. `spent` is kept equal to the charges of its payments that
-- count after `since_ms`, so a budget check never adds up a whole day of rows.
CREATE TABLE spending (
    id       INTEGER PRIMARY KEY,
    network  TEXT    NOT NULL,
    payer    TEXT    NOT NULL,
    asset    TEXT    NOT NULL,
    code     TEXT,             -- the operator's latest name for the token
    decimals INTEGER,
    since_ms INTEGER NOT NULL, -- by the ledger's time
    spent    INTEGER NOT NULL CHECK (spent >= 0),
    UNIQUE (network, payer, asset)
) STRICT;
INSERT INTO spending SELECT id, network, payer, asset, NULL, NULL, since_ms, spent FROM purse;

-- One authorization, written before it is signed. Rows are never deleted.
CREATE TABLE payment (
    id                INTEGER PRIMARY KEY,
    version           INTEGER NOT NULL,
    spending          INTEGER NOT NULL REFERENCES spending,
    agent             TEXT    NOT NULL,
    request           BLOB    NOT NULL, -- digest of the method, URL and body
    key               BLOB,             -- digest of the idempotency key
    renews            INTEGER NOT NULL, -- 1 where that key came from `buyAgain`
    alias             BLOB,             -- digest of the caller's own name for the call
    method            TEXT    NOT NULL,
    url               TEXT    NOT NULL,
    scheme            TEXT    NOT NULL,
    credentials       TEXT    NOT NULL,
    pay_to            TEXT    NOT NULL,
    amount            INTEGER NOT NULL CHECK (amount > 0), -- the most that it can move
    nonce             INTEGER NOT NULL,
    anchor_ledger     INTEGER NOT NULL, -- the latest ledger at the reservation
    anchor_close_ms   INTEGER,          -- when that closed, which tells its chain from any other
    expiration_ledger INTEGER NOT NULL,
    created_ms        INTEGER NOT NULL,
    funds             TEXT    NOT NULL CHECK (funds IN
                          ('reserved', 'out', 'settled', 'released', 'forgotten', 'other-chain')),
    charge            INTEGER NOT NULL CHECK (charge >= 0), -- what counts against the limits
    spent_ms          INTEGER NOT NULL, -- the latest that it can have landed, by the ledger's time
    tx_hash           TEXT,
    traced            INTEGER NOT NULL, -- 1 while a ledger may still tell us something
    delivery          TEXT    NOT NULL CHECK (delivery IN
                          ('none', 'refused', 'stored', 'partly-read', 'sent-to-host', 'received')),
    sent_ms           INTEGER,          -- when the answer first went to an MCP host, or its first part to a caller
    refusal_version   INTEGER,
    refusal_code      TEXT,
    refusal_reason    TEXT,
    refusal_status    INTEGER,
    reported_ms       INTEGER           -- when a caller was first told that it is a loss
) STRICT;

-- A refusal of format 1 concerned only the calls that were waiting at the time.
INSERT INTO payment (
    id, version, spending, agent, request, key, renews, alias, method, url, scheme, credentials,
    pay_to, amount, nonce, anchor_ledger, expiration_ledger, created_ms, funds, charge, spent_ms,
    tx_hash, traced, delivery)
SELECT
    id, 0, purse, 'local', request, nullif(purchase, request), 0, alias, payment_1.method,
    payment_1.url, 'exact', credentials, pay_to, amount, nonce, first_ledger, last_ledger,
    created_ms,
    CASE state
        WHEN 'open' THEN iif(payload ->> '$.payload.transaction' = '', 'reserved', 'out')
        WHEN 'moved' THEN 'settled'
        WHEN 'released' THEN 'released'
        ELSE 'forgotten'
    END,
    amount * (state <> 'released'), spent_ms, tx_hash, tracing,
    CASE delivery WHEN 'answered' THEN 'stored' WHEN 'handed-over' THEN 'received' ELSE 'none' END
FROM payment_1 LEFT JOIN presentation ON presentation.payment = id;

CREATE INDEX payment_by_request ON payment (request) WHERE key IS NULL OR renews;
CREATE INDEX payment_by_key ON payment (key) WHERE key IS NOT NULL;
CREATE INDEX payment_by_alias ON payment (alias) WHERE alias IS NOT NULL;
CREATE INDEX payment_by_time ON payment (spending, spent_ms);
CREATE INDEX payment_unresolved ON payment (spending) WHERE traced OR funds = 'forgotten';

CREATE TRIGGER payment_added AFTER INSERT ON payment BEGIN
    UPDATE spending SET spent = spent + NEW.charge * (NEW.spent_ms > since_ms)
    WHERE id = NEW.spending;
END;

CREATE TRIGGER payment_charged AFTER UPDATE OF charge, spent_ms ON payment BEGIN
    UPDATE spending SET spent = spent
        - OLD.charge * (OLD.spent_ms > since_ms) + NEW.charge * (NEW.spent_ms > since_ms)
    WHERE id = NEW.spending;
END;

-- What it takes to present a payment to its seller, for as long as that can bring an answer.
CREATE TABLE credential (
    payment    INTEGER PRIMARY KEY REFERENCES payment,
    url        TEXT    NOT NULL, -- where the challenge came from, after redirects
    method     TEXT    NOT NULL,
    in_headers INTEGER NOT NULL, -- 1 where the payment travels in HTTP headers
    payload    TEXT    NOT NULL  -- the x402 PaymentPayload; its transaction is empty until signed
) STRICT;
INSERT INTO credential
SELECT payment, presentation.url, presentation.method, headers, payload
FROM presentation JOIN payment ON id = presentation.payment
WHERE funds = 'reserved' OR payload ->> '$.payload.transaction' <> '';

-- What a seller sent, within a limit of size and age. A payment has one whole answer at most.
CREATE TABLE answer (
    id            INTEGER PRIMARY KEY,
    payment       INTEGER REFERENCES payment, -- null for a free answer
    whole         INTEGER NOT NULL, -- 0 for a part, a download's address or an error
    growing       INTEGER NOT NULL DEFAULT 0, -- 1 while more may be written to its file
    arrived_ms    INTEGER NOT NULL,
    kept_until_ms INTEGER NOT NULL, -- it makes no way for another before this
    read_to       INTEGER NOT NULL DEFAULT 0, -- a caller has every byte before this one
    status        INTEGER NOT NULL,
    headers       BLOB    NOT NULL, -- one `name: value` on each line
    extensions    TEXT,
    source        TEXT,             -- the download's address
    file          TEXT,             -- in the folder `answers`; null where `answer_body` has it
    bytes         INTEGER NOT NULL
) STRICT;
-- Format 1 does not say how much of an answer was read, so each is kept for a day.
INSERT INTO answer (id, payment, whole, arrived_ms, kept_until_ms, status, headers, extensions, bytes)
SELECT payment, payment, 1, received_ms, received_ms + 86400000, status,
       CAST(ifnull('content-type: ' || content_type || char(10), '') AS BLOB), extensions, length(body)
FROM answer_1;
CREATE INDEX answer_by_payment ON answer (payment);

CREATE TABLE answer_body (
    answer INTEGER PRIMARY KEY REFERENCES answer ON DELETE CASCADE,
    data   BLOB    NOT NULL
) STRICT;
INSERT INTO answer_body SELECT payment, body FROM answer_1;

CREATE TRIGGER answer_added AFTER INSERT ON answer BEGIN
    UPDATE journal SET answer_bytes = answer_bytes + NEW.bytes;
END;

CREATE TRIGGER answer_removed AFTER DELETE ON answer BEGIN
    UPDATE journal SET answer_bytes = answer_bytes - OLD.bytes;
END;

DROP TABLE answer_total;
DROP TABLE answer_1;
DROP TABLE presentation;
DROP TABLE payment_1;
DROP TABLE purse;
