//! A DNS server that lists the nodes, or fails in a chosen way.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use hickory_resolver::proto::op::{Message, ResponseCode};
use hickory_resolver::proto::rr::rdata::{A, AAAA, SRV};
use hickory_resolver::proto::rr::{Name, RData, Record, RecordType};
use parking_lot::Mutex;
use tokio::net::UdpSocket;
use tokio_util::task::AbortOnDropHandle;

/// Far longer than any test, to show that a gateway does not go by it.
const TTL: u32 = 3600;

#[derive(Clone)]
pub enum Zone {
    /// As addresses of `nodes.test`, and as SRV records of any name.
    Nodes(Vec<SocketAddr>),
    Failing(ResponseCode),
    Silent,
}

pub struct Dns {
    pub address: String,
    zone: Arc<Mutex<Zone>>,
    _task: AbortOnDropHandle<()>,
}

impl Dns {
    pub async fn start(zone: Zone) -> Self {
        let (socket, zone) = (
            UdpSocket::bind("127.0.0.1:0").await.unwrap(),
            Arc::new(Mutex::new(zone)),
        );
        let (address, served) = (socket.local_addr().unwrap().to_string(), zone.clone());
        let task = tokio::spawn(async move {
            let mut packet = [0; 1500];
            while let Ok((length, asker)) = socket.recv_from(&mut packet).await {
                let answer = answer(&Message::from_vec(&packet[..length]).unwrap(), &served.lock());
                if let Some(answer) = answer {
                    let _ = socket.send_to(&answer.to_vec().unwrap(), asker).await;
                }
            }
        });
        Self {
            address,
            zone,
            _task: AbortOnDropHandle::new(task),
        }
    }

    pub fn serve(&self, zone: Zone) {
        *self.zone.lock() = zone;
    }
}

fn answer(request: &Message, zone: &Zone) -> Option<Message> {
    let (query, mut response) = (
        &request.queries[0],
        Message::response(request.metadata.id, request.metadata.op_code),
    );
    response.add_query(query.clone());
    let nodes = match zone {
        Zone::Silent => return None,
        Zone::Failing(code) => {
            response.metadata.response_code = *code;
            return Some(response);
        }
        Zone::Nodes(nodes) => nodes,
    };
    for node in nodes {
        let own_name = format!("n{}.test.", node.ip().to_string().replace(['.', ':'], "-"));
        let named = ["nodes.test.", &own_name].contains(&query.name().to_ascii().to_lowercase().as_str());
        let data = match (query.query_type(), node.ip()) {
            (RecordType::SRV, _) => RData::SRV(SRV::new(0, 0, node.port(), Name::from_ascii(&own_name).unwrap())),
            (RecordType::A, IpAddr::V4(ip)) if named => RData::A(A(ip)),
            (RecordType::AAAA, IpAddr::V6(ip)) if named => RData::AAAA(AAAA(ip)),
            _ => continue,
        };
        response.add_answer(Record::from_rdata(query.name().clone(), TTL, data));
    }
    Some(response)
}
