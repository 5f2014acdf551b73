#!lua flags=allow-oom
-- Removes a session's jobs from one page of one part of a queue. Returns {the next page or '0', how many it found}.
local ready, later, ages, dead, dead_jobs = unpack(KEYS)
local prefix, part, page = unpack(ARGV)
local PAGE = 500

local found = 0
if part == 'ready' then
  local entries = redis.call('XRANGE', ready, '(' .. page, '+', 'COUNT', PAGE)
  for _, entry in ipairs(entries) do
    local id = entry[2][2]
    if string.sub(id, 1, #prefix) == prefix then
      remove_ready(ready, entry[1])
      redis.call('ZREM', ages, id)
      found = found + 1
    end
  end
  return {#entries < PAGE and '0' or entries[#entries][1], found}
end

local set = ({later = later, dead = dead, ages = ages})[part]
local scanned = redis.call('ZSCAN', set, page, 'MATCH', prefix .. '*', 'COUNT', PAGE)
for i = 1, #scanned[2], 2 do
  local member = scanned[2][i]
  found = found + 1
  -- The ages are only counted: they show whether a job slipped from one part to another meanwhile.
  if part ~= 'ages' then
    local id = string.match(member, '^[^ ]+')
    redis.call('ZREM', set, member)
    redis.call('ZREM', ages, id)
    redis.call('HDEL', dead_jobs, id)
  end
end
return {scanned[1], found}
