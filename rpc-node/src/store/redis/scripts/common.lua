-- Put before every script. Scripts make steps atomic, and hold no rule of a session.

local function server_ms()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

-- WAIT covers only this connection's last write, so a script that would otherwise write nothing makes one.
local function fence(absent_key)
  redis.call('SET', absent_key, '')
  redis.call('DEL', absent_key)
end

-- A session's head holds `tail`, perhaps `contended`, `@<node>` with the time until which each node follows it, and
-- `!<question>` with each verdict that waits.
local function read_head(key, node, now)
  local fields, head, others = redis.call('HGETALL', key), {verdicts = {}}, {}
  for i = 1, #fields, 2 do
    local name = fields[i]
    local kind = string.sub(name, 1, 1)
    if kind == '!' then
      table.insert(head.verdicts, string.sub(name, 2))
      table.insert(head.verdicts, fields[i + 1])
    elseif kind ~= '@' then
      head[name] = fields[i + 1]
    elseif name ~= node then
      if tonumber(fields[i + 1]) > tonumber(now) then
        others[#others + 1] = name
      else
        redis.call('HDEL', key, name)
      end
    end
  end
  return head, others
end

-- Returns whether any of them is listening.
local function ring(others, channel_prefix, session)
  local heard = false
  for _, node in ipairs(others) do
    heard = redis.pcall('SPUBLISH', channel_prefix .. node, session) ~= 0 or heard
  end
  return heard
end

-- A queue's stream exists only while it holds jobs, so that an idle deployment has no keys.
local function enqueue(ready, id, job)
  if redis.call('EXISTS', ready) == 0 then
    redis.call('XGROUP', 'CREATE', ready, 'workers', '0', 'MKSTREAM')
  end
  redis.call('XADD', ready, '*', 'id', id, 'job', job)
end

local function remove_ready(ready, place)
  redis.call('XACK', ready, 'workers', place)
  redis.call('XDEL', ready, place)
  if redis.call('XLEN', ready) == 0 then redis.call('DEL', ready) end
end

local function has_chunks(snapshot, marker, count)
  for chunk = 0, count - 1 do
    if redis.call('HEXISTS', snapshot, marker .. ':' .. chunk) == 0 then return false end
  end
  return true
end

-- Keeps only the chunks of the snapshot that is in force.
local function drop_other_chunks(snapshot)
  local kept = redis.call('HGET', snapshot, 'marker')
  for _, field in ipairs(redis.call('HKEYS', snapshot)) do
    local owner = string.match(field, '^(.+):')
    if owner and owner ~= kept then redis.call('HDEL', snapshot, field) end
  end
end

-- Workers end every job within days. This only clears a queue that no node works any more.
local ABANDONED_MS = 17 * 24 * 60 * 60 * 1000
