SELECT concat_ws(' ', 'SECKILL.IMPORT', sale, id, state, quantity, 'BUYER', buyer,
                 'DEADLINE ' || deadline_ms, 'ORDERED ' || ordered, 'DATA ' || data)
FROM orders
WHERE state <> 'queued'
