-- Daily sales per product.
lines = LOAD '$INPUT' USING org.apache.pig.piggybank.storage.CSVExcelStorage(',', 'NO_MULTILINE', 'UNIX', 'SKIP_INPUT_HEADER')
    AS (invoice:chararray, product:chararray, description:chararray, quantity:int, date:chararray, price:bigdecimal);
sales = FOREACH lines GENERATE SUBSTRING(date, 0, 10) AS day, product, quantity * price AS amount;
grouped = GROUP sales BY (day, product);
totals = FOREACH grouped GENERATE FLATTEN(group), SUM(sales.amount);
STORE totals INTO '$OUTPUT';
