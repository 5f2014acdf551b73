#!lua flags=no-writes
-- Returns {now, {id, time, …}}.
local now = server_ms()
return {now, redis.call('ZRANGEBYSCORE', KEYS[1], now - ARGV[1], '+inf', 'WITHSCORES')}
