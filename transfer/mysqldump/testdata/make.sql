-- shop.sql is what `mariadb-dump --routines --skip-dump-date --databases shop` wrote after this script.
SET NAMES utf8mb4, sql_mode = '';
CREATE DATABASE shop CHARACTER SET utf8mb4;
USE shop;
CREATE TABLE items (
  id BIGINT UNSIGNED PRIMARY KEY, Name VARCHAR(30) COMMENT 'a; b', price DECIMAL(30,2), ratio DOUBLE, day DATE, at DATETIME(6),
  flags BIT(3), photo BLOB, kind ENUM('a', 'b'), span TIME, extra JSON, changed TIMESTAMP NULL DEFAULT NULL ON UPDATE CURRENT_TIMESTAMP);
CREATE TABLE unused (n INT);
INSERT INTO items VALUES
  (18446744073709551615, 'Zoë 🐝 ''a'';\\b', -1234567890123456789012.5, 1.5e-10, '2024-02-29', '2024-02-29 13:45:30.25', 5, 0x00ff27, 'b', '-838:59:59', '{"a": 1}', NULL),
  (1, '', NULL, NULL, '0000-00-00', NULL, NULL, NULL, NULL, NULL, NULL, NULL);
CREATE VIEW cheap AS SELECT id FROM items WHERE price < 1;
DELIMITER ;;
CREATE TRIGGER stamp BEFORE INSERT ON items FOR EACH ROW BEGIN SET NEW.at = now(); INSERT INTO unused VALUES (1); END;;
CREATE PROCEDURE clean() BEGIN DELETE FROM items; INSERT INTO unused VALUES (2); END;;
