-- Held-out mix: a link graph and a wiki, with recursion, upserts, foreign keys, full-text search, an R-tree,
-- set operations, savepoints and schema changes.
PRAGMA foreign_keys = ON;
CREATE TABLE page(id INTEGER PRIMARY KEY, parent INT REFERENCES page ON DELETE CASCADE, title TEXT COLLATE NOCASE, body TEXT, length INT AS (length(body)));
CREATE INDEX page_parent ON page(parent);
CREATE TABLE link(source INT, target INT, hits INT DEFAULT 1, PRIMARY KEY (source, target)) WITHOUT ROWID;
CREATE TEMP TABLE tick(t INTEGER PRIMARY KEY, noise INT);
WITH RECURSIVE r(t, noise) AS (SELECT 1, 42 UNION ALL SELECT t + 1, noise * 69069 % 2147483647 FROM r WHERE t < 400000) INSERT INTO tick SELECT * FROM r;
INSERT INTO page(id, parent, title, body)
  SELECT t, nullif(t / 3, 0), char(65 + noise % 26, 97 + noise / 26 % 26) || '_' || t,
         replace(replace(noise || ' ' || (noise % 977) || ' w' || (noise % 53) || ' ' || (noise / 7), '1', 'al '), '7', 'ka') FROM tick WHERE t <= 60000;
INSERT INTO link(source, target) SELECT 1 + noise % 59999, 1 + (noise % 59999 * 7 + noise / 65536 % 6) % 60000 FROM tick WHERE true
  ON CONFLICT DO UPDATE SET hits = hits + 1;
CREATE INDEX link_popular ON link(target, hits DESC) WHERE hits > 1;
WITH RECURSIVE reach(id) AS (SELECT 1 UNION SELECT target FROM link JOIN reach ON source = id) SELECT count(*), total(id) FROM reach;
WITH RECURSIVE path(id, depth, name) AS (SELECT 1, 0, '' UNION ALL SELECT p.id, depth + 1, name || '/' || lower(title) FROM page p JOIN path ON parent = path.id)
  SELECT depth, count(*), min(name) FROM path GROUP BY depth;
SELECT count(*), max(a.hits * b.hits) FROM link a JOIN link b ON b.source = a.target WHERE (a.source + b.target) & 3 = 0;
SELECT CASE WHEN hits = 1 THEN 'once' WHEN hits BETWEEN 2 AND 3 THEN 'some' ELSE 'often' END AS band, count(*) FILTER (WHERE source < target) FROM link GROUP BY band;
SELECT count(*) FROM (SELECT source FROM link WHERE hits > 2 INTERSECT SELECT target FROM link WHERE hits = 1 EXCEPT SELECT id FROM page WHERE title GLOB '[A-F]*');
SELECT title, (SELECT coalesce(sum(hits), 0) FROM link WHERE target = id AND hits > 1) AS fame FROM page ORDER BY fame DESC, title LIMIT 5 OFFSET 100;
CREATE VIRTUAL TABLE search USING fts5(title, body);
INSERT INTO search(rowid, title, body) SELECT id, title, body FROM page;
SELECT sum((SELECT count(*) FROM search WHERE search MATCH 'w' || (t % 50) || '* AND al NOT ka')) FROM tick WHERE t <= 100;
SELECT highlight(search, 1, '[', ']') FROM search('w23 OR 404') ORDER BY rank, rowid LIMIT 2;
CREATE VIRTUAL TABLE place USING rtree_i32(id, west, east, south, north);
INSERT INTO place SELECT t, noise % 5000, noise % 5000 + 40, noise / 5000 % 5000, noise / 5000 % 5000 + 40 FROM tick WHERE t <= 35000;
SELECT count(*) FROM place a, place b WHERE b.west <= a.east AND b.east >= a.west AND b.south <= a.north AND b.north >= a.south;
SAVEPOINT pruning;
DELETE FROM page WHERE id = 2;
SELECT count(*), avg(length) FROM page;
ROLLBACK TO pruning;
RELEASE pruning;
ALTER TABLE page ADD COLUMN inbound INT NOT NULL DEFAULT 0;
UPDATE page SET inbound = n FROM (SELECT target, sum(hits) AS n FROM link GROUP BY target) WHERE target = id;
VACUUM;
SELECT DISTINCT inbound, quote(CAST(trim(title, '0123456789_') AS BLOB)) FROM page ORDER BY 1 DESC, 2 LIMIT 4;
